//! Recognises a passing case that an earlier report wrote in the very same way, apart from its time.
//!
//! A suite's reports repeat nearly all of their cases from run to run. Comparing a case's bytes with those of last time
//! takes a tenth as long as taking its tag apart and working out its id again.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use memchr::memmem::Finder;

use super::dialect::Dialect;
use crate::ingest::{TestKey, number};
use crate::model::Millis;

/// Each thread has its own memory of cases, so it must stay small. Further cases are read in the ordinary way.
const MOST_REMEMBERED_BYTES: usize = 24 << 20;
const END_TAG: &[u8] = b"</testcase>";

/// All that decides a case's id, besides its own tag.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Surroundings {
    pub dialect: Dialect,
    /// A hash of the suite's file and path.
    pub suite: u128,
}

/// What a familiar case turned out to be.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub test: TestKey,
    pub line: u32,
}

pub struct Recognised {
    pub meaning: Meaning,
    pub duration: Option<Millis>,
    /// How many bytes the whole element takes.
    pub length: usize,
}

#[derive(Default)]
pub struct FamiliarCases {
    /// The cases are found by a hash of their spelling. They are kept in the order in which they first came, which the
    /// next report will very likely repeat.
    cases: IndexMap<u64, Familiar, RandomState>,
    /// The position of the case that is likely to come next.
    expected: usize,
    remembered_bytes: usize,
}

struct Familiar {
    surroundings: Surroundings,
    /// The inside of the tag, less the value of its time.
    spelling: Box<[u8]>,
    /// Where in `spelling` the time's value was left out.
    time_at: usize,
    meaning: Meaning,
}

impl FamiliarCases {
    /// `before_time` and `after_time` are the inside of the case's tag, on either side of its time's value.
    pub fn remember(&mut self, surroundings: Surroundings, before_time: &str, after_time: &str, meaning: Meaning) {
        if self.remembered_bytes >= MOST_REMEMBERED_BYTES {
            return;
        }
        let parts = [before_time.as_bytes(), after_time.as_bytes().trim_ascii_end()];
        let hash = self.hash(surroundings, parts);
        let familiar = Familiar { surroundings, spelling: parts.concat().into(), time_at: before_time.len(), meaning };
        let size = size_of::<Familiar>() + familiar.spelling.len();
        let (position, replaced) = self.cases.insert_full(hash, familiar);
        if replaced.is_none() {
            self.remembered_bytes += size;
        }
        self.expected = position + 1;
    }

    /// The case that `markup` starts with, if it is familiar and has no children.
    #[inline]
    pub fn recognise(&mut self, surroundings: Surroundings, markup: &[u8]) -> Option<Recognised> {
        let expected = self.cases.get_index(self.expected);
        match expected.and_then(|(_, familiar)| familiar.read(surroundings, markup)) {
            Some(recognised) => {
                self.expected += 1;
                Some(recognised)
            }
            None => self.look_up(surroundings, markup),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, surroundings: Surroundings, markup: &[u8]) -> Option<Recognised> {
        let (position, _, familiar) = self.cases.get_full(&self.hash(surroundings, likely_spelling(markup)?))?;
        let recognised = familiar.read(surroundings, markup)?;
        self.expected = position + 1;
        Some(recognised)
    }

    fn hash(&self, surroundings: Surroundings, spelling: [&[u8]; 2]) -> u64 {
        self.cases.hasher().hash_one((surroundings, spelling))
    }
}

impl Familiar {
    #[inline(always)]
    fn read(&self, surroundings: Surroundings, markup: &[u8]) -> Option<Recognised> {
        if surroundings != self.surroundings {
            return None;
        }
        let (before_time, after_time) = self.spelling.split_at(self.time_at);
        let rest = markup.strip_prefix(b"<")?.strip_prefix(before_time)?;
        let (time, rest) = split_number(rest);
        let rest = match rest.strip_prefix(after_time)?.trim_ascii_start() {
            [b'/', b'>', rest @ ..] => rest,
            [b'>', inside @ ..] => inside.trim_ascii_start().strip_prefix(END_TAG)?,
            _ => return None,
        };
        let duration = number::usual_seconds(time).or_else(|| number::seconds(str::from_utf8(time).ok()?));
        Some(Recognised { meaning: self.meaning, duration, length: markup.len() - rest.len() })
    }
}

/// Guesses the inside of the first tag, on either side of its time's value. A wrong guess only fails to find the case.
fn likely_spelling(markup: &[u8]) -> Option<[&[u8]; 2]> {
    static TIME: LazyLock<Finder> = LazyLock::new(|| Finder::new(" time=\""));
    let inside = markup.get(1..memchr::memchr(b'>', markup)?)?;
    let inside = inside.strip_suffix(b"/").unwrap_or(inside).trim_ascii_end();
    let (before_time, rest) = inside.split_at(TIME.find(inside)? + TIME.needle().len());
    let (_, after_time) = split_number(rest);
    Some([before_time, after_time])
}

#[inline]
fn split_number(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::ingest::recorder::Recorder;
    use crate::ingest::{Catalog, formats};

    /// Each report's fingerprint and tests, or else the error. A fingerprint covers ids, outcomes and durations.
    fn read(report: &[u8], catalog: &Catalog, recorder: &mut Recorder) -> Result<Vec<String>, String> {
        let outcome = formats::read(report, recorder);
        let (reports, notes) = recorder.end_file();
        outcome.map_err(|problem| problem.to_string())?;
        let describe = |report: &crate::ingest::report::Report| {
            let ids = Vec::from_iter(report.entries.iter().map(|entry| catalog.listing(entry.test).id));
            format!("{:?} {ids:?}", report.receipt.fingerprint)
        };
        Ok(reports.iter().map(describe).chain(notes.run_errors).collect())
    }

    /// Reads each report twice with one recorder, which by then knows the cases of all the reports before it.
    fn assert_memory_changes_nothing(reports: &[Vec<u8>]) {
        let catalog = Catalog::default();
        let mut seasoned = Recorder::new(&catalog);
        for report in reports.iter().chain(reports) {
            let fresh = read(report, &catalog, &mut Recorder::new(&catalog));
            assert_eq!(read(report, &catalog, &mut seasoned), fresh, "{}", String::from_utf8_lossy(report));
        }
        assert!(!seasoned.familiar_cases.cases.is_empty());
    }

    #[test]
    fn recorded_reports_read_the_same_when_their_cases_are_familiar() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let files =
            walkdir::WalkDir::new(fixtures).sort_by_file_name().into_iter().map(|file| file.unwrap().into_path());
        let reports = files.filter(|file| file.extension().is_some_and(|extension| extension == "xml"));
        assert_memory_changes_nothing(&Vec::from_iter(reports.map(|file| std::fs::read(file).unwrap())));
    }

    #[test]
    fn long_tags_that_never_come_again_do_not_fill_the_memory() {
        const TAG_BYTES: usize = 1 << 20;
        let fitting = super::MOST_REMEMBERED_BYTES / TAG_BYTES;
        let test = Catalog::default().key("t", None);
        let surroundings = super::Surroundings { dialect: super::Dialect::Generic, suite: 0 };
        let mut familiar = super::FamiliarCases::default();
        let tag = "x".repeat(TAG_BYTES);
        for number in 0..=fitting {
            familiar.remember(surroundings, &tag, &number.to_string(), super::Meaning { test, line: 0 });
        }
        assert_eq!(familiar.cases.len(), fitting);
    }

    #[test]
    fn a_case_that_only_begins_like_a_familiar_one_is_read_for_what_it_is() {
        let start = r#"<testcase classname="" name="b" time="#;
        let endings = [
            r#""0.5"/>"#,
            r#""12.25" ></testcase>"#,
            r#""1,5"/>"#,
            r#""0.5" status="failed"/>"#,
            r#""0.5" name="c"/>"#,
            r#""0.5"><failure message="no"/></testcase>"#,
            r#""0.5"> <skipped/></testcase>"#,
            r#""0.5"></testsuite>"#,
            r#""0.5""#,
        ];
        let suites = [r#"name="one""#, r#"name="two""#, r#"name="one" file="a.rb""#, r#"name="pytest""#];
        let report = |suite: &str, ending: &str| {
            format!(r#"<testsuite {suite}><testcase name="a"/>{start}{ending}</testsuite>"#).into_bytes()
        };
        let reports = suites.into_iter().flat_map(|suite| endings.map(|ending| report(suite, ending)));
        assert_memory_changes_nothing(&Vec::from_iter(reports));
    }
}
