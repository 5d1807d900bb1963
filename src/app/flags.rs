//! Importing another tool's flags.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use super::Desk;

use crate::analysis::{Detector, Verdict};
use crate::ingest::lists::{self, Column};
use crate::model::{Flag, Judgement, Spellings, Timestamp, Unmatched};

#[derive(Clone, Copy, Debug, Default)]
pub struct FlagOptions {
    /// The lowest score that is a flag, where the file does not say which tests are flagged.
    pub threshold: Option<f64>,
    /// For rows with no time of their own.
    pub flagged_at: Option<Timestamp>,
    /// First forget all that was imported for this detector.
    pub replace: bool,
}

#[derive(Debug, Default)]
pub struct FlagImport {
    /// Tests that the detector had not flagged before.
    pub new: usize,
    pub known: usize,
    /// Tests that it scored and did not flag.
    pub cleared: usize,
    /// Those of them that it had flagged before, and that still count as flags.
    pub withdrawn: usize,
    pub unmatched: Vec<Unmatched>,
    /// Each line that repeats a test, with the earlier line. Only the earlier one counts.
    pub repeated: Vec<(u64, u64)>,
}

impl FlagImport {
    fn count(&mut self, is_raised: bool, was_raised: bool) {
        match (is_raised, was_raised) {
            (true, true) => self.known += 1,
            (true, false) => self.new += 1,
            (false, _) => {
                self.cleared += 1;
                self.withdrawn += usize::from(was_raised);
            }
        }
    }
}

/// The word with which a row says whether it is a flag. A status may as well be the test's last outcome.
fn opinion(row: &lists::Row) -> Option<&str> {
    let status = Some(row.text(Column::Status))
        .filter(|word| word.parse::<Verdict>().is_ok() || word.parse::<Judgement>().is_ok());
    [row.text(Column::Flagged), row.text(Column::Label)].into_iter().chain(status).find(|word| !word.is_empty())
}

/// In a plain list every row is a flag. Where other rows have a score or a word, a blank is none.
fn is_raised(row: &lists::Row, is_graded: bool, threshold: Option<f64>) -> Result<bool> {
    let Some(word) = opinion(row) else {
        return Ok(row.score.map_or(!is_graded, |score| threshold.map_or(score > 0.0, |threshold| score >= threshold)));
    };
    match (word.parse::<Judgement>(), word.parse::<Verdict>()) {
        (Ok(judgement), _) => Ok(judgement == Judgement::Flaky),
        (_, Ok(verdict)) => Ok(verdict == Verdict::Healed),
        (Err(unknown), _) => bail!("nothing was imported; line {}: {unknown}", row.line),
    }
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
        let is_graded = rows.iter().any(|row| row.score.is_some() || opinion(row).is_some());
        ensure!(options.threshold.is_none_or(f64::is_finite), "give --threshold a number");
        self.store.transact(|| {
            if options.replace {
                self.store.remove_flags(detector)?;
            }
            let tests = self.store.tests()?;
            let (spellings, mut done) = (Spellings::new(&tests), FlagImport::default());
            let mut stored: HashMap<String, Vec<Flag>> = HashMap::default();
            for flag in self.store.flags()?.into_iter().filter(|flag| flag.detector.eq_ignore_ascii_case(detector)) {
                ensure!(flag.detector == detector, "this detector is known as `{}`; write it that way", flag.detector);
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
                let (raised, flagged_at) = (is_raised(row, is_graded, options.threshold)?, row.at.unwrap_or(now));
                let first = *seen.entry((test_id.clone(), flagged_at)).or_insert(row.line);
                if first != row.line {
                    done.repeated.push((row.line, first));
                    continue;
                }
                let earlier = stored.entry(test_id.clone()).or_default();
                done.count(raised, earlier.iter().any(|flag| flag.raised));
                let in_force =
                    earlier.iter().filter(|flag| flag.flagged_at <= flagged_at).max_by_key(|flag| flag.flagged_at);
                if in_force.is_none_or(|flag| (flag.raised, flag.score) != (raised, row.score)) {
                    let flag = Flag {
                        detector: detector.to_owned(),
                        test_id,
                        raised,
                        score: row.score,
                        flagged_at,
                        imported_at: (self.now)(),
                    };
                    self.store.add_flag(&flag)?;
                    earlier.push(flag);
                }
            }
            ensure!(
                done.unmatched.is_empty() || done.new + done.known + done.cleared > 0,
                "no id is a test in this history; {}",
                done.unmatched[0]
            );
            Ok(done)
        })
    }
}
