//! Whether a pilot's intervals hold the truth when the labels come from the queue.

use flakedesk::model::{Flag, Judgement, Label, LabelSource, Policy, Rate, TestId};
use flakedesk::pilot::{Comparison, Estimate, Governance, Lineup, Sitting, Team};

use super::rng::Rng;
use crate::support::script::{START, Script};

const TESTS: usize = 700;
const FLAGGED: usize = 200;
const DRAWN: usize = 75;
const TRIALS: usize = 300;

#[test]
fn the_intervals_cover_the_truth() {
    let script = Script::default().runs(".b.").many(TESTS, "t", "x..").many(1, "calm", "...");
    let desk = script.desk();
    let analysis = script.analyse();
    let policy = Policy::default();
    let id = |test: usize| analysis.history.tests[test].id.clone();
    let flag = |test| Flag {
        detector: "acme".to_owned(),
        test_id: id(test),
        raised: true,
        score: None,
        flagged_at: START,
        imported_at: START,
    };
    let flags: Vec<Flag> = (0..FLAGGED).map(flag).collect();
    let compare = |labels| {
        Comparison::new(
            &analysis,
            labels,
            &flags,
            &Governance { steps: &[], trusted: &[], promotions: &Default::default(), policy: &policy, now: START },
        )
    };
    let label = |&(test, source): &(TestId, LabelSource), flaky: bool| -> Label {
        desk.draft_label(id(test.index()), if flaky { Judgement::Flaky } else { Judgement::NotFlaky }, source)
    };

    // The first ten were picked from the backlog because they are obviously flaky.
    let mut order: Vec<(TestId, LabelSource)> = (0..10).map(|test| (TestId::new(test), LabelSource::Backlog)).collect();
    let team = Team::default();
    let sitting =
        Sitting { author: &desk.settings.author, team: &team, lineup: &Lineup::Random, skipped: &[], shown: None };
    for _ in 0..DRAWN {
        order.extend(compare(order.iter().map(|own| label(own, true)).collect()).queue(&analysis, &sitting).next);
    }

    let mut rng = Rng::named("sampling");
    let mut covered = [Rate::default(); 3];
    for _ in 0..TRIALS {
        let precise = rng.within(500..950);
        let missed = rng.within(20..250);
        let truth: Vec<bool> =
            (0..TESTS).map(|test| test < 10 || rng.per_mille(if test < FLAGGED { precise } else { missed })).collect();
        let [found, all] = [FLAGGED, TESTS].map(|end| truth[..end].iter().filter(|&&flaky| flaky).count() as f64);
        let comparison = compare(order.iter().map(|own| label(own, truth[own.0.index()])).collect());
        let card = &comparison.trial("acme").unwrap().card;
        let [hits, misses] = [flakedesk::pilot::MatrixCell::TruePositive, flakedesk::pilot::MatrixCell::FalseNegative]
            .map(|cell| card.count(cell));
        let estimates = [
            (card.precision, found / FLAGGED as f64),
            (card.recall, found / all),
            (Estimate::of(Rate::new(hits, hits + misses)), found / all),
        ];
        for (rate, (estimate, truth)) in covered.iter_mut().zip(estimates) {
            rate.record(estimate.is_some_and(|own| (own.low..=own.high).contains(&truth)));
        }
    }
    let [precision, recall, unweighted] = covered.map(|rate| rate.value().unwrap());
    println!("Coverage: precision {precision:.3}, recall {recall:.3}; recall from the plain counts {unweighted:.3}");
    assert!([precision, recall].iter().all(|share| (0.92..0.995).contains(share)) && unweighted < 0.6);
}
