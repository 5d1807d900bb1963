//! Finds the test that a person means.

use anyhow::{Result, bail};

use crate::model::text::{count, own_name};
use crate::model::{Spellings, Test, TestId};

const MOST_LISTED: usize = 20;

/// By its id, or by any part of it that fits one test.
pub fn find_test(tests: &[Test], part: &str) -> Result<TestId> {
    let lower = part.to_lowercase();
    let ways: [&dyn Fn(&str) -> bool; 4] =
        [&|id| id == part, &|id| own_name(id) == part, &|id| id.contains(part), &|id| {
            id.to_lowercase().contains(&lower)
        }];
    for fits in ways {
        let found: Vec<usize> = (0..tests.len()).filter(|&at| tests[at].ids().any(fits)).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(TestId::new(only)),
            _ => {
                let listed: String =
                    found.iter().take(MOST_LISTED).map(|&at| format!("\n  {}", tests[at].id)).collect();
                let more = if found.len() > MOST_LISTED { "\n  ..." } else { "" };
                bail!("`{part}` fits {}; give more of the id:{listed}{more}", count(found.len(), "test"));
            }
        }
    }
    match Spellings::new(tests).find(part, 0) {
        Ok(test) => Ok(test),
        Err(_) if tests.is_empty() => {
            bail!("the history holds no tests yet; run `flakedesk ingest PATH` first")
        }
        Err(_) => bail!("no test fits `{part}`; `flakedesk backlog --all` lists them"),
    }
}
