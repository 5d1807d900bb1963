//! Decides whether a name that comes again is another attempt or another test.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::case::Case;
use super::dialect::Dialect;
use super::producer::Repeats;
use super::suite::Suite;
use crate::ingest::TestKey;
use crate::ingest::recorder::Recorder;
use crate::model::Status;

/// The positions of some cases, in the document's order.
type Positions = Vec<usize>;

/// Whether one test ran in several configurations, which are then variants.
pub fn spans_configurations(cases: &[Case], suites: &[Suite]) -> bool {
    let mut configurations = HashMap::default();
    let mut first_seen = HashMap::default();
    cases.iter().any(|case| {
        configurations.entry(case.suite).or_insert_with(|| suites[case.suite].configuration());
        let first = *first_seen.entry(case.test).or_insert(case.suite);
        configurations[&first] != configurations[&case.suite]
    })
}

/// Joins the cases that tell of one try, such as a test's body and its teardown.
pub fn join_parts(cases: Vec<Case>) -> Vec<Case> {
    let mut joined: Vec<Case> = Vec::with_capacity(cases.len());
    let mut latest: HashMap<(TestKey, usize), usize> = HashMap::default();
    for case in cases {
        match latest.get(&(case.test, case.suite)) {
            Some(&before) if case.continues(&joined[before]) => joined[before].join(case),
            _ => {
                latest.insert((case.test, case.suite), joined.len());
                joined.push(case);
            }
        }
    }
    joined
}

pub struct Settling<'a> {
    pub cases: &'a mut [Case],
    pub suites: &'a [Suite],
    pub dialect: Dialect,
    pub is_configuration_variant: bool,
}

/// What one suite, with its repetitions, shows of retrying.
#[derive(Clone, Copy, Default)]
struct Retrying {
    /// The position of the first failed case that comes again.
    first_retried: Option<usize>,
    /// Whether some test ran only once, so that the suite was not simply repeated.
    has_single: bool,
}

impl<'a> Settling<'a> {
    /// Gives each of the different tests that share a name a key of its own, and marks the inferred retries.
    pub fn settle(mut self, out: &mut Recorder) {
        let suites = self.suites;
        let taken: HashSet<TestKey> = self.cases.iter().map(|case| case.test).collect();
        let namesakes = self.namesakes(out);
        let retrying = self.retrying(&namesakes);
        let is_run_again_whole = self.is_run_again_whole(&namesakes);
        for mut positions in namesakes.into_iter().filter(|positions| positions.len() > 1) {
            positions.sort_by_key(|&at| self.place(at));
            let places: Vec<&[usize]> = positions.chunk_by(|&a, &b| self.place(a) == self.place(b)).collect();
            let first = &self.cases[positions[0]];
            let shared = first.test;
            out.open(suites[first.suite].run_facts(self.dialect, self.is_configuration_variant));
            for place in places {
                let suite = &suites[self.cases[place[0]].suite];
                let repeats = match suite.producer(self.dialect).repeats {
                    Repeats::BlankAttempts if is_run_again_whole => Repeats::OtherTests,
                    repeats => repeats,
                };
                let retrying = &retrying.get(suite.path.as_str()).copied().unwrap_or_default();
                for attempts in self.split(place, repeats, retrying) {
                    let test = unused_key(shared, &taken, out);
                    attempts.iter().for_each(|&at| self.cases[at].test = test);
                    self.read_as_attempts(&attempts, repeats, retrying);
                }
            }
        }
    }

    /// Whether the whole suite ran several times, as under pytest's `--dist each`. Then every test comes again, and the
    /// total, which leaves retries out, counts each case.
    fn is_run_again_whole(&self, namesakes: &[Positions]) -> bool {
        let is_each_counted = |first: &Case| self.suites[first.suite].totals.tests() == self.cases.len();
        namesakes.len() > 1
            && namesakes.iter().all(|positions| positions.len() > 1)
            && self.cases.first().is_some_and(is_each_counted)
    }

    /// The cases of each name in each variant.
    fn namesakes(&self, out: &mut Recorder) -> Vec<Positions> {
        let mut reports = HashMap::default();
        let mut namesakes: IndexMap<_, Positions, foldhash::fast::RandomState> = IndexMap::default();
        for (at, case) in self.cases.iter().enumerate() {
            let facts = || self.suites[case.suite].run_facts(self.dialect, self.is_configuration_variant);
            let report = *reports.entry(case.suite).or_insert_with(|| out.open(facts()));
            namesakes.entry((report, case.test)).or_default().push(at);
        }
        namesakes.into_values().collect()
    }

    /// Where a case is written. Namesakes are numbered in this order, which shuffling does not change.
    fn place(&self, at: usize) -> (&'a str, u32) {
        let case = &self.cases[at];
        (&self.suites[case.suite].path, case.line)
    }

    fn retrying(&self, namesakes: &[Positions]) -> HashMap<&'a str, Retrying> {
        let mut by_path: HashMap<&str, Retrying> = HashMap::default();
        for positions in namesakes {
            let first = positions[0];
            let own = by_path.entry(self.place(first).0).or_default();
            own.has_single |= positions.len() == 1;
            if positions.len() > 1 && self.has_failed(first) {
                own.first_retried.get_or_insert(first);
            }
        }
        by_path
    }

    fn has_failed(&self, at: usize) -> bool {
        self.cases[at].last.status == Status::Fail
    }

    /// The attempts of each test among namesakes that are written in one place.
    fn split(&self, positions: &[usize], repeats: Repeats, retrying: &Retrying) -> Vec<Positions> {
        match repeats {
            Repeats::Attempts | Repeats::BlankAttempts => vec![positions.to_vec()],
            Repeats::AfterFailure if self.look_retried(positions, retrying) => vec![positions.to_vec()],
            Repeats::AfterFailure | Repeats::OtherTests => positions.iter().map(|&at| vec![at]).collect(),
            Repeats::AfterSkip => {
                positions.split_inclusive(|&at| !self.cases[at].is_skip_with_error()).map(Vec::from).collect()
            }
            Repeats::Suites => {
                let mut tests: Vec<Positions> = Vec::new();
                for repetition in positions.chunk_by(|&a, &b| self.cases[a].suite == self.cases[b].suite) {
                    tests.resize(tests.len().max(repetition.len()), Vec::new());
                    tests.iter_mut().zip(repetition).for_each(|(attempts, &at)| attempts.push(at));
                }
                tests
            }
        }
    }

    /// A test runs again until it passes. One that passed runs again only beside a failed row of its method or class.
    fn look_retried(&self, positions: &[usize], retrying: &Retrying) -> bool {
        let [earlier @ .., _] = positions else { return false };
        let follows_a_failure = |&at: &usize| retrying.first_retried.is_some_and(|failure| failure < at);
        let is_bystander =
            positions.iter().all(|&at| !self.has_failed(at)) && positions[1..].iter().all(follows_a_failure);
        is_bystander || earlier.iter().all(|&at| self.has_failed(at))
    }

    /// pytest writes a try with one skipped subtest just as it writes a skipped test. But it never retries a skipped
    /// test, so a skip in a try that comes again is a subtest's, and so are the skips of the later tries.
    fn discount_skipped_subtest(&mut self, attempts: &[usize]) {
        let [first, _, ..] = *attempts else { return };
        let first = &self.cases[first];
        // Where the total counts just the cases, there are no subtests, and the test was listed twice.
        let may_have_subtests = self.suites[first.suite].totals.tests() != self.cases.len();
        if first.last.status != Status::Skip || !may_have_subtests {
            return;
        }
        for &at in attempts {
            let status = &mut self.cases[at].last.status;
            if *status == Status::Skip {
                *status = Status::Pass;
            }
        }
    }

    fn read_as_attempts(&mut self, attempts: &[usize], repeats: Repeats, retrying: &Retrying) {
        // Where every test comes again, as with `go test -count`, the runner forgave no failure.
        let are_retries = repeats == Repeats::Attempts && retrying.has_single;
        if repeats == Repeats::BlankAttempts {
            self.discount_skipped_subtest(attempts);
        }
        let mut follows_a_failure = false;
        for (number, &at) in (1..).zip(attempts) {
            let case = &mut self.cases[at];
            let is_last = number == attempts.len();
            case.is_inferred_retry = follows_a_failure && !are_retries;
            follows_a_failure |= case.last.status == Status::Fail;
            match repeats {
                Repeats::BlankAttempts if !is_last && case.last.status == Status::Pass => {
                    case.last.status = Status::Fail
                }
                Repeats::AfterSkip if !is_last => case.take_skip_for_failure(),
                _ => {}
            }
        }
    }
}

/// The key of the next namesake, passing over any test that is really called `name #2`.
fn unused_key(shared: TestKey, taken: &HashSet<TestKey>, out: &mut Recorder) -> TestKey {
    loop {
        let key = out.namesake(shared);
        if key == shared || !taken.contains(&key) {
            return key;
        }
    }
}
