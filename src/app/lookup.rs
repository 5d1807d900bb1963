//! Finds the test that a person means.

use anyhow::{Result, bail};

use crate::model::text::{count, own_name};
use crate::model::{Spellings, Test, TestId};

const MOST_LISTED: usize = 20;

/// Finds a test by its id, or by any part of an id that fits only one test. The text may have been copied from a
/// Markdown report.
pub fn find_test(tests: &[Test], part: &str) -> Result<TestId> {
    let occurs = |text: &str| tests.iter().any(|test| test.ids().any(|id| id.contains(text)));
    let is_better = |reading: &String| reading != part && !reading.is_empty() && !occurs(part) && occurs(reading);
    let unescaped = without_markdown(part).into_iter().find(is_better);
    find_by_part(tests, unescaped.as_deref().unwrap_or(part))
}

/// Undoes Markdown's escapes in three ways: for text copied from a rendered page, from code in a table's source, and
/// from other source.
fn without_markdown(text: &str) -> [String; 3] {
    const WORD_JOINER: char = '\u{2060}';
    let rendered = text.replace(WORD_JOINER, "");
    let code = rendered.trim_matches('`').trim().replace("\\|", "|");
    let mut characters = rendered.chars();
    let unescaped =
        std::iter::from_fn(|| characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) }));
    let prose = unescaped.collect();
    [rendered, code, prose]
}

fn find_by_part(tests: &[Test], part: &str) -> Result<TestId> {
    let lower = part.to_lowercase();
    let is_whole_id = |id: &str| id == part;
    let is_own_name = |id: &str| own_name(id) == part;
    let is_part = |id: &str| id.contains(part);
    let is_part_in_any_case = |id: &str| id.to_lowercase().contains(&lower);
    // The strictest way of matching that finds anything decides.
    let ways: [&dyn Fn(&str) -> bool; 4] = [&is_whole_id, &is_own_name, &is_part, &is_part_in_any_case];
    for fits in ways {
        let found: Vec<usize> = (0..tests.len()).filter(|&index| tests[index].ids().any(fits)).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(TestId::new(only)),
            _ => {
                let listed: String =
                    found.iter().take(MOST_LISTED).map(|&index| format!("\n  {}", tests[index].id)).collect();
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
