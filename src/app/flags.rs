//! Importing another tool's flags.

use std::io::Read;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::Desk;
use super::lookup::{Spellings, Unmatched};
use crate::analysis::Detector;
use crate::ingest::lists::{self, Column};
use crate::model::Flag;

#[derive(Debug, Default)]
pub struct FlagImport {
    /// Tests that the detector had not flagged before.
    pub new: usize,
    pub known: usize,
    /// Tests that it scored and did not flag.
    pub cleared: usize,
    pub unmatched: Vec<Unmatched>,
}

impl Desk {
    pub fn import_flags(&self, detector: &str, file: impl Read) -> Result<FlagImport> {
        ensure!(detector.parse::<Detector>().is_err(), "`{detector}` is a built-in detector; choose another name");
        ensure!(
            crate::ingest::stated(detector).as_deref() == Some(detector),
            "give the detector a plain name, such as the vendor's"
        );
        let rows = lists::read_flags(file)?;
        self.store.transact(|| {
            let tests = self.store.tests()?;
            let (spellings, mut done) = (Spellings::new(&tests), FlagImport::default());
            let mut stored: HashMap<String, Vec<Flag>> = HashMap::default();
            for flag in self.store.flags()?.into_iter().filter(|flag| flag.detector == detector) {
                stored.entry(flag.test_id.clone()).or_default().push(flag);
            }
            for row in &rows {
                let test_id = match spellings.find(row.text(Column::TestId), row.line) {
                    Ok(test) => tests[test.index()].id.clone(),
                    Err(unmatched) => {
                        done.unmatched.push(unmatched);
                        continue;
                    }
                };
                let raised = row.yes_or_no(Column::Flagged).unwrap_or(row.score != Some(0.0));
                let flagged_at = row.at.unwrap_or_else(self.now);
                let earlier = stored.entry(test_id.clone()).or_default();
                *match (raised, earlier.iter().any(|flag| flag.raised)) {
                    (false, _) => &mut done.cleared,
                    (true, true) => &mut done.known,
                    (true, false) => &mut done.new,
                } += 1;
                let in_force =
                    earlier.iter().filter(|flag| flag.flagged_at <= flagged_at).max_by_key(|flag| flag.flagged_at);
                if in_force.is_none_or(|flag| (flag.raised, flag.score) != (raised, row.score)) {
                    let flag = Flag { detector: detector.to_owned(), test_id, raised, score: row.score, flagged_at };
                    self.store.add_flag(&flag)?;
                    earlier.push(flag);
                }
            }
            Ok(done)
        })
    }
}
