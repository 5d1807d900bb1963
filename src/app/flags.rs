//! Importing another tool's flags.

use std::io::Read;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::Desk;
use super::lookup::{Spellings, Unmatched};
use crate::analysis::Detector;
use crate::ingest::lists::{self, Column};
use crate::model::{Flag, Judgement, Timestamp};

#[derive(Clone, Copy, Debug, Default)]
pub struct FlagOptions {
    /// The lowest score that is a flag, where the file does not say which tests are flagged.
    pub threshold: Option<f64>,
    /// For rows with no time of their own.
    pub flagged_at: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct FlagImport {
    /// Tests that the detector had not flagged before.
    pub new: usize,
    pub known: usize,
    /// Tests that it scored and did not flag.
    pub cleared: usize,
    pub unmatched: Vec<Unmatched>,
    /// Each line that repeats a test, with the earlier line. Only the earlier one counts.
    pub repeated: Vec<(u64, u64)>,
}

pub(super) fn check_name(detector: &str) -> Result<()> {
    let is_plain = !detector.is_empty() && detector.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    ensure!(is_plain, "give the detector a plain name, such as the vendor's: letters, digits, `-`, `_` and `.`");
    Ok(())
}

impl Desk {
    pub fn import_flags(&self, detector: &str, file: impl Read, options: FlagOptions) -> Result<FlagImport> {
        ensure!(detector.parse::<Detector>().is_err(), "`{detector}` is a built-in detector; choose another name");
        check_name(detector)?;
        let rows = lists::read_flags(file)?;
        self.store.transact(|| {
            let tests = self.store.tests()?;
            let (spellings, mut done) = (Spellings::new(&tests), FlagImport::default());
            let mut stored: HashMap<String, Vec<Flag>> = HashMap::default();
            for flag in self.store.flags()?.into_iter().filter(|flag| flag.detector == detector) {
                stored.entry(flag.test_id.clone()).or_default().push(flag);
            }
            let (now, mut seen) = (options.flagged_at.unwrap_or_else(self.now), HashMap::default());
            for row in &rows {
                let test_id = match spellings.find(row.text(Column::TestId), row.line) {
                    Ok(test) => tests[test.index()].id.clone(),
                    Err(unmatched) => {
                        done.unmatched.push(unmatched);
                        continue;
                    }
                };
                let by_score =
                    row.score.is_none_or(|score| options.threshold.map_or(score > 0.0, |threshold| score >= threshold));
                let verdict =
                    row.text(Column::Label).parse().ok().map(|judgement: Judgement| judgement == Judgement::Flaky);
                let (raised, flagged_at) =
                    (row.yes_or_no(Column::Flagged).or(verdict).unwrap_or(by_score), row.at.unwrap_or(now));
                if let first = *seen.entry((test_id.clone(), flagged_at)).or_insert(row.line)
                    && first != row.line
                {
                    done.repeated.push((row.line, first));
                    continue;
                }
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
