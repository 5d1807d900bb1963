//! What failures are said to have in common, where the truth is planted.

use std::sync::Arc;

use flakedesk::analysis::{Analysis, Circumstance, Commonality, Lanes, Rules, Scope, polluters};
use flakedesk::model::{
    Attempt, Batch, BatchId, History, Lane, Millis, Rate, Run, RunId, Sequence, Status, Test, TestId, Timestamp,
    VariantId,
};

use super::rng::Rng;

const HOUR_MS: u64 = 3_600_000;
const POLLUTER: usize = 7;
/// This test and the next few flake too, each in one job of ten.
const COMPANION: usize = 1;
const OTHER_FLAKES: usize = 5;
const LIMIT_MS: u64 = 30_000;

#[derive(Clone, Copy)]
struct Suite {
    runs: usize,
    tests: usize,
    variants: usize,
    workers: u64,
}

const SHUFFLED: Suite = Suite { runs: 60, tests: 300, variants: 1, workers: 1 };
const MATRIX: Suite = Suite { runs: 160, tests: 12, variants: 2, workers: 3 };

/// All that the first test's outcome could depend on in one job.
struct Job {
    run: usize,
    variant: usize,
    hour: u64,
    worker: u64,
    is_spot: bool,
    before: Vec<TestId>,
    companion_fails: bool,
    /// A roll of 0 to 999 that the run's variants share.
    shared_roll: u64,
    has_just_failed: bool,
}

fn attempt(job: &Job, batch: usize, fails: bool, ms: u64) -> Attempt {
    let status = if fails { Status::Fail } else { Status::Pass };
    Attempt {
        batch: BatchId::new(batch),
        run: RunId::new(job.run),
        variant: VariantId::new(job.variant),
        try_number: 1,
        status,
        duration: Some(Millis::new(ms as u32)),
        failure: None,
    }
}

/// `fails` gives the first test's chance of failing, in thousandths.
fn found(suite: Suite, rng: &mut Rng, times_out: bool, fails: impl Fn(&Job) -> u64) -> Vec<Commonality> {
    // The image changes once, half-way, and explains nothing.
    let dimensions =
        |runner: &str, image: &str| [("runner".into(), runner.into()), ("image".into(), image.into())].into();
    let mut history = History {
        variants: (0..suite.variants).map(|variant| format!("os{variant}")).collect(),
        tests: (0..suite.tests).map(|test| Test::named(&format!("file{test}::test"))).collect(),
        dimension_sets: ["1", "2"]
            .iter()
            .flat_map(|image| ["fixed", "spot"].map(|own| dimensions(own, image)))
            .collect(),
        ..History::default()
    };
    let mut attempts = Vec::new();
    let mut lanes = Lanes::new();
    let mut has_just_failed = vec![false; suite.variants];
    let mut time = 0;
    for run in 0..suite.runs {
        time += rng.within(HOUR_MS..8 * HOUR_MS);
        history.runs.push(Run {
            run_id: run.to_string(),
            commit_sha: Some(format!("{run:07x}")),
            branch: Some("main".into()),
            started_at: Some(Timestamp(time as i64)),
            ..Run::default()
        });
        let shared_roll = rng.within(0..1000);
        let is_spot = rng.per_mille(300);
        for (variant, has_just_failed) in has_just_failed.iter_mut().enumerate() {
            let place = rng.within(0..1000);
            let job = Job {
                run,
                variant,
                hour: time / HOUR_MS % 24,
                worker: rng.within(0..suite.workers),
                is_spot,
                before: (1..suite.tests).filter(|_| rng.per_mille(place)).map(TestId::new).collect(),
                companion_fails: rng.per_mille(100),
                shared_roll,
                has_just_failed: *has_just_failed,
            };
            let batch = history.batches.len();
            history.batches.push(Batch {
                key: batch as u32,
                run: RunId::new(run),
                variant: VariantId::new(variant),
                run_attempt: 1,
                dimension_set: usize::from(is_spot) + 2 * usize::from(2 * run >= suite.runs),
                attempts: suite.tests,
                duration_ms: 0,
                is_pruned: false,
                is_replayed: false,
            });
            *has_just_failed = rng.per_mille(fails(&job));
            let ms = if *has_just_failed && times_out { LIMIT_MS + rng.within(0..300) } else { rng.within(500..9000) };
            attempts.push(attempt(&job, batch, *has_just_failed, ms));
            for (number, test) in history.tests.iter_mut().enumerate() {
                let has_failed = match number {
                    0 => *has_just_failed,
                    COMPANION => job.companion_fails,
                    _ => number <= OTHER_FLAKES && rng.per_mille(100),
                };
                if has_failed {
                    test.attempts.push(attempt(&job, batch, true, ms));
                } else {
                    test.passes.add([BatchId::new(batch)]);
                }
            }
            let lane = Lane { worker: Some(format!("gw{}", job.worker)), seed: None };
            lanes.insert(history.batches[batch].job(), Sequence { run_attempt: 1, lane, tests: job.before });
        }
    }
    let analysis = Analysis::new(Arc::new(history), Scope::everything(), Rules::default());
    analysis.in_common(&analysis.timeline(TestId::new(0), attempts), &lanes)
}

fn when(condition: bool, chance: u64, otherwise: u64) -> u64 {
    if condition { chance } else { otherwise }
}

fn share(name: &str, trials: u64, mut trial: impl FnMut(u64, &mut Rng) -> bool) -> f64 {
    let mut rng = Rng::named(name);
    let rate: Rate = (0..trials).map(|number| trial(number, &mut rng)).collect();
    println!("{name}: {} of {}", rate.hits, rate.total);
    rate.value().unwrap()
}

#[test]
fn sixty_shuffled_runs_name_nine_polluters_in_ten() {
    let polluter = TestId::new(POLLUTER);
    let named = share("Polluters named first", 100, |number, rng| {
        let works = 600 + number % 5 * 100;
        let found = found(SHUFFLED, rng, false, |job| when(job.before.contains(&polluter), works, 0));
        polluters(&found).next().is_some_and(|(test, _)| test == polluter)
    });
    assert!(named >= 0.9);
}

#[test]
fn at_most_one_plain_flake_in_twenty_is_given_a_polluter() {
    let plain = share("Plain flakes given a polluter", 100, |number, rng| {
        polluters(&found(SHUFFLED, rng, false, |_| 100 + number % 5 * 100)).next().is_some()
    });
    let late = share("Flakes of the late part of a run given a polluter", 40, |_, rng| {
        polluters(&found(SHUFFLED, rng, false, |job| when(job.before.len() > 180, 800, 0))).next().is_some()
    });
    assert!(plain <= 0.05 && late <= 0.1);
}

#[test]
fn at_most_one_flake_in_twenty_that_depends_on_nothing_is_given_something() {
    type PerMille = fn(&Job) -> u64;
    let flakes: [(&str, PerMille); 4] = [
        ("rare", |_| 40),
        ("frequent", |_| 250),
        // A streak that is still going on would be a regression, which rightly has a start.
        ("in streaks", |job| when(job.run + 1 == MATRIX.runs, 0, when(job.has_just_failed, 600, 50))),
        ("in all variants at once", |job| when(job.shared_roll < 120, 1000, 0)),
    ];
    for (name, fails) in flakes {
        let name = format!("Flakes given something in common, {name}");
        assert!(share(&name, 60, |_, rng| !found(MATRIX, rng, false, fails).is_empty()) <= 0.05);
    }
}

#[test]
fn a_bad_week_is_not_blamed_on_what_happened_to_be_there() {
    let blamed = share("Bad weeks blamed on a circumstance", 60, |_, rng| {
        let found = found(MATRIX, rng, false, |job| when((80..115).contains(&job.run), 350, 10));
        found.iter().any(|own| !matches!(own.clearest.circumstance, Circumstance::Since(_)))
    });
    assert!(blamed <= 0.05);
}

#[test]
fn planted_dependences_are_found_and_nothing_else() {
    type Plant = (&'static str, fn(&Job) -> u64, fn(&Circumstance) -> bool);
    let plants: [Plant; 7] = [
        ("variant", |job| when(job.variant == 1, 200, 10), |own| *own == Circumstance::Variant(VariantId::new(1))),
        ("worker", |job| when(job.worker == 2, 300, 10), |own| *own == Circumstance::Worker("gw2".into())),
        (
            "dimension",
            |job| when(job.is_spot, 300, 10),
            |own| matches!(own, Circumstance::Dimension { value, .. } if value == "spot"),
        ),
        ("hours", |job| when(job.hour < 6, 400, 10), |own| matches!(own, Circumstance::Hours { from: 23 | 0..=3, .. })),
        ("company", |job| when(job.companion_fails, 600, 10), |own| *own == Circumstance::With(TestId::new(COMPANION))),
        ("limit", |_| 50, |own| matches!(own, Circumstance::Limit(ms) if ms.get() / 1000 == 30)),
        (
            "onset",
            |job| when(job.run >= 100, 250, 0),
            |own| matches!(own, Circumstance::Since(own) if own.last_good.index() < 100 && own.first_bad.index() >= 100),
        ),
    ];
    for (name, fails, is_planted) in plants {
        let alone = share(
            &format!("Found alone, {name}"),
            20,
            |_, rng| matches!(&found(MATRIX, rng, name == "limit", fails)[..], [only] if is_planted(&only.clearest.circumstance)),
        );
        assert!(alone >= 0.8);
    }
}
