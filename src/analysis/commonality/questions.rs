//! The circumstances that are tried. They are chosen without a look at which trials failed.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::trials::{Trial, Trials};
use super::{Circumstance, FEWEST_FAILURES, Lanes};
use crate::analysis::Analysis;
use crate::model::{Period, TestId};

/// A circumstance that comes and goes less often than this marks a period of time, and cannot be told from all else
/// that changed in that period.
const FEWEST_SWITCHES: usize = 4;
const HOURS_IN_DAY: u32 = 24;
const LENGTHS_IN_HOURS: [u32; 4] = [1, 3, 6, 12];
/// A lane's length is divided into this many equal steps, and each step is tried as a limit for lateness.
const LATENESS_STEPS: usize = 8;
/// The dimensions with this prefix say how a report was read, not how a test ran.
const OWN_PREFIX: &str = "flakedesk.";

/// How a question changes the usual grouping of like trials. A question about variants or time must compare across
/// them.
#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    Usual,
    AcrossVariants,
    AcrossHours,
    AcrossTime,
}

pub struct Question {
    /// The positions of the trials for which the answer is known, in order.
    pub trials: Vec<usize>,
    pub candidates: Vec<Candidate>,
    /// How many circumstances of this kind had their chance to fit.
    pub tried: usize,
    pub control: Control,
}

pub struct Candidate {
    pub circumstance: Circumstance,
    /// The positions of the trials that have the circumstance, in order.
    pub trials: Vec<usize>,
}

impl Question {
    fn new(all: &Trials, trials: Vec<usize>, mut candidates: Vec<Candidate>, control: Control) -> Self {
        let mut by_variant = BTreeMap::<_, Vec<usize>>::new();
        for &position in &trials {
            by_variant.entry(all.all[position].variant).or_default().push(position);
        }
        candidates.retain(|candidate| (FEWEST_FAILURES..trials.len()).contains(&candidate.trials.len()));
        if control != Control::AcrossVariants {
            candidates.retain(|candidate| by_variant.values().any(|positions| comes_and_goes(candidate, positions)));
        }
        // Candidates that part the trials in the same way count as one chance to fit.
        let tried = candidates.iter().map(|candidate| &candidate.trials).collect::<HashSet<_>>().len();
        Self { trials, candidates, tried, control }
    }

    /// One candidate for each value that trials have.
    fn of_values<V: Ord>(
        trials: &Trials,
        control: Control,
        value_of: impl Fn(&Trial) -> Option<V>,
        circumstance: impl Fn(V) -> Circumstance,
    ) -> Self {
        let mut known = Vec::new();
        let mut by_value = BTreeMap::<V, Vec<usize>>::new();
        for (position, trial) in trials.relevant() {
            if let Some(value) = value_of(trial) {
                known.push(position);
                by_value.entry(value).or_default().push(position);
            }
        }
        let candidate = |(value, trials)| Candidate { circumstance: circumstance(value), trials };
        Self::new(trials, known, by_value.into_iter().map(candidate).collect(), control)
    }
}

fn comes_and_goes(candidate: &Candidate, positions: &[usize]) -> bool {
    let has = |position: &usize| candidate.trials.binary_search(position).is_ok();
    positions.windows(2).filter(|pair| has(&pair[0]) != has(&pair[1])).nth(FEWEST_SWITCHES - 1).is_some()
}

/// Asks about each variant, and each group of variants whose names share a word.
pub fn variant(analysis: &Analysis, trials: &Trials) -> Question {
    let each = Question::of_values(trials, Control::AcrossVariants, |trial| Some(trial.variant), Circumstance::Variant);
    let mut by_word = BTreeMap::<&str, Vec<usize>>::new();
    for (position, trial) in trials.relevant() {
        let words = analysis.history[trial.variant].split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '_'));
        for word in words.filter(|word| !word.is_empty()).collect::<HashSet<_>>() {
            by_word.entry(word).or_default().push(position);
        }
    }
    let group = |(word, trials): (&str, _)| Candidate { circumstance: Circumstance::Variants(word.to_owned()), trials };
    let candidates = each.candidates.into_iter().chain(by_word.into_iter().map(group)).collect();
    Question::new(trials, each.trials, candidates, Control::AcrossVariants)
}

pub fn worker(trials: &Trials, lanes: &Lanes) -> Question {
    let worker = |trial: &Trial| lanes.get(&trial.job())?.lane.worker.as_ref();
    Question::of_values(trials, Control::Usual, worker, |name| Circumstance::Worker(name.clone()))
}

/// Asks one question for each key. Together the questions get a single allowance for false findings.
pub fn dimensions(analysis: &Analysis, trials: &Trials) -> Vec<Question> {
    let dimensions = |trial: &Trial| analysis.history.dimensions(trial.attempt.batch);
    let keys: BTreeSet<&String> = trials.all.iter().flat_map(|trial| dimensions(trial).keys()).collect();
    let question = |key: &String| {
        let circumstance = |value: &String| Circumstance::Dimension { key: key.clone(), value: value.clone() };
        Question::of_values(trials, Control::Usual, |trial| dimensions(trial).get(key), circumstance)
    };
    let mut questions: Vec<_> = keys.into_iter().filter(|key| !key.starts_with(OWN_PREFIX)).map(question).collect();
    let tried = questions.iter().map(|question| question.tried).sum();
    for question in &mut questions {
        question.tried = tried;
    }
    questions
}

pub fn hours(trials: &Trials) -> Question {
    let hour = |trial: &Trial| trial.started_at.map(|time| (time - time.midnight()).per(Period::HOUR) as u32);
    let dated: Vec<(usize, u32)> =
        trials.relevant().filter_map(|(position, trial)| Some((position, hour(trial)?))).collect();
    let mut candidates = Vec::new();
    for length in LENGTHS_IN_HOURS {
        for from in 0..HOURS_IN_DAY {
            let inside = dated.iter().filter(|(_, hour)| (hour + HOURS_IN_DAY - from) % HOURS_IN_DAY < length);
            let trials = inside.map(|&(position, _)| position).collect();
            candidates.push(Candidate { circumstance: Circumstance::Hours { from, length }, trials });
        }
    }
    Question::new(trials, dated.iter().map(|&(position, _)| position).collect(), candidates, Control::AcrossHours)
}

/// Asks which tests ran earlier in the same process. Every failure counts here, because a polluter's victim fails so
/// often that its streaks pass for faults.
pub fn order(trials: &Trials, lanes: &Lanes) -> Question {
    let mut lengths = Vec::new();
    let mut after = HashMap::<TestId, Vec<usize>>::default();
    for (position, trial) in trials.all.iter().enumerate() {
        let Some(lane) = lanes.get(&trial.job()) else { continue };
        lengths.push((position, lane.tests.len()));
        for &test in &lane.tests {
            let positions = after.entry(test).or_default();
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
    }
    let mut candidates = of_tests(after, Circumstance::After);

    // Any test is likelier to have run before one that runs late, so lateness itself must compete with them.
    let longest = lengths.iter().map(|&(_, length)| length).max().unwrap_or(0);
    for least in (1..LATENESS_STEPS).map(|step| longest * step / LATENESS_STEPS) {
        let trials = lengths.iter().filter(|&&(_, length)| length >= least).map(|&(position, _)| position).collect();
        candidates.push(Candidate { circumstance: Circumstance::Late(least), trials });
    }
    Question::new(trials, lengths.iter().map(|&(position, _)| position).collect(), candidates, Control::Usual)
}

/// Asks which other tests fail in the same jobs.
pub fn company(analysis: &Analysis, test: TestId, trials: &Trials) -> Question {
    let history = &*analysis.history;
    let positions: HashMap<_, usize> = trials.relevant().map(|(position, trial)| (trial.job(), position)).collect();
    // A Go test fails whenever its subtest does.
    let is_parent = |a: TestId, b: TestId| history[b].go_parents().any(|parent| parent == history[a].id);
    let mut with = HashMap::default();
    for other in history.test_ids().filter(|&other| other != test && history[other].ever_failed()) {
        if !is_parent(test, other) && !is_parent(other, test) {
            let failures = history[other].attempts.iter().filter(|attempt| attempt.failed());
            let mut met: Vec<usize> = failures.filter_map(|attempt| positions.get(&attempt.job()).copied()).collect();
            met.dedup();
            with.insert(other, met);
        }
    }
    let known = trials.relevant().map(|(position, _)| position).collect();
    Question::new(trials, known, of_tests(with, Circumstance::With), Control::Usual)
}

/// Makes a candidate of each test. They are sorted, so that ties always fall the same way.
fn of_tests(positions: HashMap<TestId, Vec<usize>>, circumstance: fn(TestId) -> Circumstance) -> Vec<Candidate> {
    let in_order: BTreeMap<_, _> = positions.into_iter().collect();
    in_order.into_iter().map(|(test, trials)| Candidate { circumstance: circumstance(test), trials }).collect()
}
