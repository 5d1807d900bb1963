//! Joins the tests that keep failing together.
//!
//! Two tests are joined if a [`Link`] suggests one cause, most of their failures are in the same jobs, and chance
//! does not explain that. Each test is compared with only a few others, so the work grows with the failures.

use std::cmp::Reverse;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::partition::Partition;
use super::symptom::{Strike, Symptom};
use super::{scope, stem};
use crate::analysis::Finding;
use crate::analysis::commonality::hypergeometric;
use crate::model::{History, RunId, SignatureId, VariantId};

/// The share of two tests' failures that they must have in common.
const LEAST_OVERLAP: f64 = 0.5;
/// The chance that is tolerated of joining a test to a stranger by mistake.
const MISTAKES: f64 = 0.001;
/// Like [`MISTAKES`], for close relatives, which are far likelier to share a cause.
const MISTAKES_AMONG_RELATIVES: f64 = 0.02;
/// How many patterns are remembered for each job, and how many of those met there a pattern is compared with.
const CANDIDATES: usize = 8;

type JobKey = (RunId, VariantId);

/// A reason to think that two failures of one job have one cause.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Link<'a> {
    /// The tests are one function with different parameters.
    Parameters(&'a str),
    /// The tests are in one class or file, and their failures read the same.
    ScopeAndMessage(&'a str, SignatureId),
    Scope(&'a str),
    Message(SignatureId),
}

impl Link<'_> {
    fn is_close(self) -> bool {
        matches!(self, Self::Parameters(_) | Self::ScopeAndMessage(..))
    }
}

/// How a test fails, as far as one link goes.
#[derive(PartialEq, Eq, Hash)]
struct Pattern {
    /// The jobs in which the test failed with that link, in order. There is at least one.
    jobs: Vec<JobKey>,
    /// In how many jobs the test failed at all.
    failures: usize,
}

/// The tests that have one pattern.
struct Alike {
    /// The positions of the tests among the findings.
    members: Vec<usize>,
    /// The fewest runs that one of the tests was in.
    runs: usize,
}

/// The tests that share a link, by pattern.
type Circle = IndexMap<Pattern, Alike, RandomState>;

pub fn join(history: &History, findings: &[&Finding], partition: &mut Partition) {
    let mut flaky: HashMap<Link, Circle> = HashMap::default();
    let mut never_passed: HashMap<Link, Circle> = HashMap::default();
    for (position, finding) in findings.iter().enumerate() {
        let (circles, strikes) = match &finding.symptom {
            Symptom::Flakes(strikes) => (&mut flaky, strikes),
            Symptom::NoPass(strikes) => (&mut never_passed, strikes),
            Symptom::Onset(_) | Symptom::None => continue,
        };
        for (link, pattern) in patterns(&history[finding.test].id, strikes) {
            let circle = circles.entry(link).or_default();
            let alike = circle.entry(pattern).or_insert(Alike { members: Vec::new(), runs: finding.runs });
            alike.members.push(position);
            alike.runs = alike.runs.min(finding.runs);
        }
    }
    for (link, circle) in &flaky {
        join_flakes(*link, circle, partition);
    }
    for (link, circle) in &never_passed {
        join_never_passed(*link, circle, partition);
    }
}

fn patterns<'a>(id: &'a str, strikes: &[Strike]) -> Vec<(Link<'a>, Pattern)> {
    let scope = Some(scope(id)).filter(|scope| !scope.is_empty());
    let stem = Some(stem(id)).filter(|stem| stem.len() < id.len() && !stem.is_empty());
    let all_jobs: Vec<JobKey> = strikes.chunk_by(|a, b| a.job == b.job).map(|of_job| of_job[0].job).collect();
    let mut jobs_by_signature: HashMap<SignatureId, Vec<JobKey>> = HashMap::default();
    for strike in strikes {
        if let Some(signature) = strike.signature {
            jobs_by_signature.entry(signature).or_default().push(strike.job);
        }
    }
    let mut patterns = Vec::new();
    let mut add = |link: Option<Link<'a>>, jobs: &[JobKey]| {
        if let Some(link) = link.filter(|_| !jobs.is_empty()) {
            patterns.push((link, Pattern { jobs: jobs.to_vec(), failures: all_jobs.len() }));
        }
    };
    add(stem.map(Link::Parameters), &all_jobs);
    add(scope.map(Link::Scope), &all_jobs);
    for (&signature, jobs) in &jobs_by_signature {
        add(scope.map(|scope| Link::ScopeAndMessage(scope, signature)), jobs);
        add(Some(Link::Message(signature)), jobs);
    }
    patterns
}

/// Tests that always fail are bound to fail in the same runs, so that says little. They are joined if they are
/// close relatives, or came in the same run and have read the same ever since.
fn join_never_passed(link: Link, circle: &Circle, partition: &mut Partition) {
    for (pattern, alike) in circle {
        let is_same_throughout = matches!(link, Link::Message(_)) && pattern.jobs.len() > 1;
        if (link.is_close() || is_same_throughout) && overlap(pattern, pattern, pattern.jobs.len()) >= LEAST_OVERLAP {
            join_all(&alike.members, partition);
        }
    }
}

fn join_flakes(link: Link, circle: &Circle, partition: &mut Partition) {
    let mut met_in: HashMap<JobKey, Vec<usize>> = HashMap::default();
    for (index, current) in circle.iter().enumerate() {
        let (pattern, alike) = current;
        if alike.members.len() > 1 && belong_together(link, circle.len(), current, current) {
            join_all(&alike.members, partition);
        }
        for other in likeliest(pattern, &met_in).into_iter().filter_map(|other| circle.get_index(other)) {
            if belong_together(link, circle.len(), current, other) {
                partition.join(alike.members[0], other.1.members[0]);
            }
        }
        // Most circles have one pattern, and nobody looks for the last.
        if index + 1 < circle.len() {
            pattern.jobs.iter().for_each(|&job| met_in.entry(job).or_default().push(index));
        }
    }
}

fn join_all(members: &[usize], partition: &mut Partition) {
    for pair in members.windows(2) {
        partition.join(pair[0], pair[1]);
    }
}

/// The earlier patterns that `pattern` meets in the most jobs.
fn likeliest(pattern: &Pattern, met_in: &HashMap<JobKey, Vec<usize>>) -> Vec<usize> {
    let in_each_job = pattern.jobs.iter().filter_map(|job| met_in.get(job));
    let mut met: Vec<usize> = in_each_job.flat_map(|others| others.iter().rev().take(CANDIDATES)).copied().collect();
    met.sort_unstable();
    let mut meetings: Vec<&[usize]> = met.chunk_by(|a, b| a == b).collect();
    meetings.sort_by_key(|same| Reverse(same.len()));
    meetings.iter().take(CANDIDATES).map(|same| same[0]).collect()
}

/// `patterns` is the size of the circle. The larger it is, the more coincidences it holds.
fn belong_together(link: Link, patterns: usize, a: (&Pattern, &Alike), b: (&Pattern, &Alike)) -> bool {
    let runs = a.1.runs.min(b.1.runs);
    let (a, _) = a;
    let (b, _) = b;
    let shared = shared_jobs(&a.jobs, &b.jobs);
    if overlap(a, b, shared.len()) < LEAST_OVERLAP {
        return false;
    }
    // The variants of one run are not independent trials, so chance is reckoned in runs.
    let chance_in = |runs| chance_of_sharing(runs_of(&shared), runs_of(&a.jobs), runs_of(&b.jobs), runs);
    if link.is_close() {
        return chance_in(runs) * (patterns - 1) as f64 <= MISTAKES_AMONG_RELATIVES;
    }
    // Strangers that were both flaky in one bad week meet often, so only that stretch counts.
    let failed_runs = || a.jobs.iter().chain(&b.jobs).map(|(run, _)| run.index());
    let stretch = failed_runs().max().unwrap_or(0) - failed_runs().min().unwrap_or(0) + 1;
    chance_in(runs.min(stretch)) * patterns as f64 <= MISTAKES
}

/// Both lists are in order.
fn shared_jobs(a: &[JobKey], b: &[JobKey]) -> Vec<JobKey> {
    // Which list is ahead cannot be predicted, so single numbers are compared, and no branch depends on them.
    let number = |(run, variant): &JobKey| (run.index() as u64) << u32::BITS | variant.index() as u64;
    let mut shared = Vec::new();
    let mut in_a = 0;
    let mut in_b = 0;
    while let Some((own, other)) = a.get(in_a).zip(b.get(in_b)) {
        if number(own) == number(other) {
            shared.push(*own);
        }
        in_a += usize::from(number(own) <= number(other));
        in_b += usize::from(number(other) <= number(own));
    }
    shared
}

/// The share of the failures of both that are among the `shared` ones.
fn overlap(a: &Pattern, b: &Pattern, shared: usize) -> f64 {
    2.0 * shared as f64 / (a.failures + b.failures) as f64
}

fn runs_of(jobs: &[JobKey]) -> usize {
    jobs.chunk_by(|a, b| a.0 == b.0).count()
}

/// The chance that independent tests, which fail in `a` and `b` of `runs`, meet in at least `shared` of them.
/// This is the tail of the hypergeometric distribution.
fn chance_of_sharing(shared: usize, a: usize, b: usize, runs: usize) -> f64 {
    let runs = runs.max(a + b - shared);
    if shared * runs <= a * b {
        // They meet no more often than must be expected.
        return 1.0;
    }
    // The chances start with the fewest meetings that are possible.
    let fewest = (a + b).saturating_sub(runs);
    hypergeometric(a, runs - a, b).iter().skip(shared - fewest).sum()
}
