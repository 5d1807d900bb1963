//! Importing another tool's flags.

use std::io::Read;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::Desk;
use crate::analysis::Detector;
use crate::ingest::lists::{self, Row};
use crate::model::{Flag, History, Meaning, Mentions, TestId, Timestamp, Unmatched};

#[derive(Clone, Copy, Debug, Default)]
pub struct FlagOptions {
    /// The lowest score that is a flag, where the file does not say which tests are flagged.
    pub threshold: Option<f64>,
    /// The time to use for rows that have none of their own.
    pub flagged_at: Option<Timestamp>,
    /// Whether to begin by withdrawing all that was imported for this detector.
    pub replace: bool,
    /// The file is the tool's whole list, so a flag that it leaves out is withdrawn.
    pub complete: bool,
    /// Import even if most rows name no test in this history.
    pub allow_unmatched: bool,
}

#[derive(Debug, Default)]
pub struct FlagImport {
    /// Tests that the detector had not flagged before.
    pub new: usize,
    /// Tests that it had flagged already.
    pub known: usize,
    /// Tests that the detector scored and did not flag.
    pub cleared: usize,
    /// The cleared tests that the detector had flagged until now.
    pub withdrawn: usize,
    pub unmatched: Vec<Unmatched>,
    /// Each line that repeats a test, with the earlier line. Only the earlier one counts.
    pub repeated: Vec<(u64, u64)>,
    /// Rows that name a class or function, where the history has its tests.
    pub groups: usize,
    /// Rows that name a method, where the history has only its class.
    pub parts: usize,
    pub has_more_pages: bool,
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

/// What a file says of one test.
#[derive(Clone, Copy)]
struct Opinion {
    line: u64,
    /// Whether the tool flags the test.
    raised: bool,
    score: Option<f64>,
    /// When the tool came to this opinion.
    at: Option<Timestamp>,
    flaked_at: Option<Timestamp>,
}

impl Opinion {
    /// Takes in another row that falls on the same test. Where they agree, the higher score is kept.
    fn merge(&mut self, other: Self) {
        let highest = self.score.into_iter().chain(other.score).reduce(f64::max);
        let is_agreed = self.raised == other.raised;
        if other.outranks(self) {
            *self = other;
        }
        if is_agreed {
            self.score = highest;
        }
    }

    /// Of several rows that fall on one test, the earliest flag speaks for it, or else the latest row.
    fn outranks(&self, other: &Self) -> bool {
        let date = |opinion: &Self| opinion.at.or(opinion.flaked_at);
        match (self.raised, other.raised) {
            (true, true) => date(self) < date(other),
            (false, false) => date(self) > date(other),
            (raised, _) => raised,
        }
    }
}

/// Puts each row on the tests that it means, oldest first.
fn opinions(rows: &[Row], raised: &[bool], history: &History, done: &mut FlagImport) -> Vec<(TestId, Opinion)> {
    let mentions = Mentions::new(&history.tests);
    // A test may have a row for each date, as in a log of changes.
    let mut direct: IndexMap<(TestId, Option<Timestamp>), Opinion> = IndexMap::new();
    // These tests have no row of their own, and take that of their class or of a method in them.
    let mut indirect: IndexMap<TestId, Opinion> = IndexMap::new();
    for (row, &raised) in rows.iter().zip(raised) {
        let score = lists::eligible_score(row);
        let opinion = Opinion { line: row.line, raised, score, at: row.at, flaked_at: row.flaked_at };
        let tests = match mentions.find(row.mention(), row.line) {
            Ok(Meaning::Test(test)) => {
                let kept = direct.entry((test, row.at)).or_insert(opinion);
                let is_variant = !row.text(lists::Column::Variant).is_empty();
                if is_variant {
                    kept.merge(opinion);
                } else if kept.line != row.line {
                    done.repeated.push((row.line, kept.line));
                }
                continue;
            }
            Ok(Meaning::PartOf(class)) => {
                done.parts += 1;
                vec![class]
            }
            Ok(Meaning::Group(tests)) => {
                done.groups += 1;
                // The tool cannot have meant a test that never failed.
                tests.into_iter().filter(|&test| history[test].ever_failed()).collect()
            }
            Err(unmatched) => {
                done.unmatched.push(unmatched);
                continue;
            }
        };
        for test in tests {
            indirect.entry(test).or_insert(opinion).merge(opinion);
        }
    }
    // A test's own row says more than its class's.
    for (test, _) in direct.keys() {
        indirect.swap_remove(test);
    }
    let mut all: Vec<_> = direct.into_iter().map(|((test, _), opinion)| (test, opinion)).chain(indirect).collect();
    all.sort_by_key(|(_, opinion)| opinion.at);
    all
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
        ensure!(options.threshold.is_none_or(f64::is_finite), "give --threshold a number");
        let list = lists::read_flags(file)?;
        let raised = lists::raised(&list.rows, options.threshold)?;
        ensure!(
            !(options.complete && list.has_more_pages),
            "the file points to a further page, so it is not complete; put all pages in one file"
        );
        let history = self.store.history()?;
        let mut done = FlagImport { has_more_pages: list.has_more_pages, ..FlagImport::default() };
        let opinions = opinions(&list.rows, &raised, &history, &mut done);
        check_matches(list.rows.len(), &done.unmatched, options.allow_unmatched)?;
        self.store.transact(|| {
            if options.replace {
                self.store.withdraw_flags(detector, (self.now)())?;
            }
            self.store_opinions(detector, &history, opinions, options, &mut done)
        })?;
        Ok(done)
    }

    /// Reads what the detector has said so far. Its name in another case is refused, as a likely slip.
    fn flags_by_test(&self, detector: &str, history: &History) -> Result<HashMap<TestId, Vec<Flag>>> {
        let by_id = history.tests_by_id();
        let mut by_test: HashMap<TestId, Vec<Flag>> = HashMap::default();
        for flag in self.store.flags()?.into_iter().filter(|flag| flag.detector.eq_ignore_ascii_case(detector)) {
            ensure!(flag.detector == detector, "this detector is known as `{}`; write it that way", flag.detector);
            if let Some(&test) = by_id.get(flag.test_id.as_str()) {
                by_test.entry(test).or_default().push(flag);
            }
        }
        Ok(by_test)
    }

    /// Stores the opinions that differ from what the detector said before.
    fn store_opinions(
        &self,
        detector: &str,
        history: &History,
        mut opinions: Vec<(TestId, Opinion)>,
        options: FlagOptions,
        done: &mut FlagImport,
    ) -> Result<()> {
        let mut stored = self.flags_by_test(detector, history)?;
        let is_flagged =
            |flags: &[Flag]| flags.iter().max_by_key(|flag| flag.flagged_at).is_some_and(|flag| flag.raised);
        if options.complete {
            let listed: foldhash::HashSet<TestId> = opinions.iter().map(|&(test, _)| test).collect();
            let dropped = stored.iter().filter(|(test, flags)| is_flagged(flags) && !listed.contains(test));
            let withdrawal = Opinion { line: 0, raised: false, score: None, at: None, flaked_at: None };
            opinions.extend(dropped.map(|(&test, _)| (test, withdrawal)));
        }
        let imported_at = (self.now)();
        let last_lines: HashMap<TestId, u64> = opinions.iter().map(|(test, opinion)| (*test, opinion.line)).collect();
        for (test, Opinion { line, raised, score, at, flaked_at }) in opinions {
            let earlier = stored.entry(test).or_default();
            let was_flagged = is_flagged(earlier);
            // A whole list tells how things stand now, even where its own date is older than what it changes.
            let is_change = options.complete && last_lines[&test] == line && raised != was_flagged;
            let at = at.filter(|&at| !is_change || earlier.iter().all(|flag| flag.flagged_at < at));
            // The date of a flake dates only a first flag. A change of mind must come after what it changes.
            let first_flake = flaked_at.filter(|_| raised && earlier.is_empty());
            let flagged_at = at.or(first_flake).or(options.flagged_at).unwrap_or(imported_at);
            let in_force =
                earlier.iter().filter(|flag| flag.flagged_at <= flagged_at).max_by_key(|flag| flag.flagged_at);
            let repeats_old_flag = raised && in_force.is_some_and(|flag| flag.raised);
            done.count(raised, was_flagged || repeats_old_flag);
            if in_force.is_none_or(|flag| (flag.raised, flag.score) != (raised, score)) {
                let test_id = history[test].id.clone();
                let flag = Flag { detector: detector.to_owned(), test_id, raised, score, flagged_at, imported_at };
                self.store.add_flag(&flag)?;
                earlier.push(flag);
            }
        }
        Ok(())
    }
}

/// Refuses a list that is mostly about unknown tests. The detector would be judged on only a small part of what it said.
fn check_matches(rows: usize, unmatched: &[Unmatched], allow_unmatched: bool) -> Result<()> {
    let Some(first) = unmatched.first() else { return Ok(()) };
    let matched = rows - unmatched.len();
    ensure!(matched > 0, "no id is a test in this history; {first}");
    ensure!(
        matched >= unmatched.len() || allow_unmatched,
        "nothing was imported, because only {matched} of {rows} ids are tests in this history; {first}. \
         If the others belong to another suite, add --allow-unmatched"
    );
    Ok(())
}
