//! `why`'s search, on made-up suites whose cause is known.

use flakedesk::failure::Signature;
use flakedesk::model::{Culprit, Runner, Selection};
use flakedesk::runner::{Order, TestCommand};
use flakedesk::why::{Bench, Case, Conclusion, Knob, Lead, Observation, Outcome, Setup, Step, search};

use super::Rng;

const TESTS: usize = 64;
const SEARCHES: usize = 100;
const VICTIM: usize = 48;
const FAR_ZONE: &str = "Pacific/Kiritimati";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Plant {
    Polluter,
    /// It comes after the victim in the source.
    LatePolluter,
    /// A cleaner follows it in the source.
    CleanedPolluter,
    /// Both are needed, and a cleaner between them undoes the first.
    TwoPolluters,
    SetUp,
    Stress,
    Workers,
    HashSeed,
    TimeZone,
    Chance,
    Always,
    /// The polluter leaves a file behind, so that every later run fails.
    Leftover,
    Nothing,
}

struct World {
    rng: Rng,
    plant: Plant,
    order: Order,
    /// Three tests before the victim, in order: the first polluter, the cleaner and the second polluter.
    actors: [usize; 3],
    /// How often the cause works, in percent.
    strength: u64,
    /// How often the victim fails in the same way for no reason, and how often in another way, in percent.
    noise: u64,
    has_leftover: bool,
}

fn id(test: usize) -> String {
    test.to_string()
}

impl World {
    fn new(plant: Plant, runner: Runner, noise: u64, seed: usize) -> Self {
        let mut rng = Rng::named(&format!("{plant:?} {runner} {noise} {seed}"));
        let third = VICTIM / 3;
        let mut actors = [0, 1, 2].map(|part| part * third + rng.index(third));
        if plant == Plant::LatePolluter {
            actors[0] = VICTIM + 1 + rng.index(TESTS - VICTIM - 1);
        }
        let strength = match plant {
            Plant::Chance => rng.within(10..71),
            Plant::HashSeed => rng.within(20..81),
            _ => rng.within(60..101),
        };
        Self {
            rng,
            plant,
            order: TestCommand::default_for(runner).abilities().order,
            actors,
            strength,
            noise,
            has_leftover: false,
        }
    }

    fn case(&self, runner: Runner) -> Case {
        let zones = Knob { name: "TZ".into(), values: vec!["UTC".into(), FAR_ZONE.into()], ambient: String::new() };
        Case {
            test_id: id(VICTIM),
            abilities: TestCommand::default_for(runner).abilities(),
            signatures: vec![Signature { key: "ours".into(), title: "ours".into() }],
            knobs: vec![zones],
            has_random_hash_seed: runner == Runner::Pytest,
            may_stress: true,
            ..Case::default()
        }
    }

    fn is_right(&self, cause: &Culprit) -> bool {
        let [first, _, second] = self.actors.map(id);
        match (self.plant, cause) {
            (Plant::Polluter | Plant::LatePolluter | Plant::CleanedPolluter, Culprit::Polluters(ids)) => {
                *ids == [first]
            }
            (Plant::TwoPolluters, Culprit::Polluters(ids)) => {
                ids.len() == 2 && ids.contains(&first) && ids.contains(&second)
            }
            (Plant::SetUp, Culprit::SetUp(ids)) => *ids == [first],
            (Plant::HashSeed, _) => cause.word() == "hash-seed",
            (Plant::TimeZone, _) => *cause == Culprit::Variable { name: "TZ".into(), value: FAR_ZONE.into() },
            (Plant::Stress | Plant::Workers, _) => *cause == Culprit::Load,
            (Plant::Chance, _) => *cause == Culprit::Chance,
            (Plant::Always, _) => *cause == Culprit::Always,
            (Plant::Leftover, _) => *cause == Culprit::Unclear,
            (Plant::Nothing, _) => *cause == Culprit::NotReproduced,
            _ => false,
        }
    }

    fn sequence(&self, setup: &Setup) -> Vec<usize> {
        let mut tests: Vec<usize> = match &setup.plan.tests {
            Selection::All => (0..TESTS).collect(),
            Selection::Only(ids) | Selection::InOrder(ids) => ids.iter().map(|id| id.parse().unwrap()).collect(),
        };
        if self.order == Order::BySeed {
            let place = |test: usize, seed| Rng::named(&format!("{seed} {test} {}", self.actors[0])).index(1 << 30);
            tests.sort_by_cached_key(|&test| setup.plan.shuffle.map_or(test, |seed| place(test, seed)));
        }
        tests
    }

    fn fails(&mut self, setup: &Setup, before: &[usize]) -> bool {
        let [first, cleaner, second] = self.actors.map(|actor| before.iter().position(|&test| test == actor));
        let variable = |name: &str| setup.plan.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value);
        let works = self.rng.percent(self.strength);
        match self.plant {
            Plant::Polluter | Plant::LatePolluter => first.is_some() && works,
            Plant::CleanedPolluter => first > cleaner && works,
            Plant::TwoPolluters => first > cleaner && second.is_some() && works,
            Plant::SetUp => first.is_none(),
            Plant::Stress => setup.is_stressed && works,
            Plant::Workers => !setup.plan.selects() && !setup.plan.is_serial && works,
            Plant::HashSeed => variable("PYTHONHASHSEED")
                .map_or(works, |seed| Rng::named(&format!("{seed} {:?}", self.actors)).percent(self.strength)),
            Plant::TimeZone => variable("TZ").is_some_and(|zone| zone == FAR_ZONE),
            Plant::Chance => works,
            Plant::Always => true,
            Plant::Leftover => {
                self.has_leftover |= first.is_some() && works;
                self.has_leftover
            }
            Plant::Nothing => false,
        }
    }
}

impl Bench for World {
    fn run(&mut self, _: &Step, setup: &Setup) -> anyhow::Result<Observation> {
        let tests = self.sequence(setup);
        let before = Vec::from_iter(tests.iter().copied().take_while(|&test| test != VICTIM));
        let failed = |how: &str| Outcome::Failed { error_sig: how.into(), title: how.into() };
        let outcome = if self.rng.percent(self.noise) {
            failed("another")
        } else if self.fails(setup, &before) || self.rng.percent(self.noise) {
            failed("ours")
        } else {
            Outcome::Passed
        };
        let listed = |tests: &[usize]| {
            tests.iter().filter(|&&test| test != VICTIM && !setup.plan.selects()).map(|&test| id(test)).collect()
        };
        Ok(Observation { outcome, before: listed(&before), peers: listed(&tests), seed: setup.plan.shuffle })
    }
}

#[derive(Default)]
struct Score {
    searches: usize,
    right: usize,
    wrong: usize,
}

impl Score {
    fn add(&mut self, plant: Plant, runner: Runner, noise: u64) {
        let mut runs = Vec::new();
        let mut misses = Vec::new();
        for seed in 0..SEARCHES {
            let mut world = World::new(plant, runner, noise, seed);
            let conclusion = search(&world.case(runner), &mut world).unwrap();
            let cause = conclusion.cause.unwrap();
            runs.push(conclusion.runs);
            self.searches += 1;
            if world.is_right(&cause) {
                self.right += 1;
            } else {
                self.wrong += usize::from(!matches!(cause, Culprit::Unclear | Culprit::NotReproduced));
                misses.push(cause.word());
            }
        }
        runs.sort_unstable();
        println!("{runner} {plant:?}, noise {noise}%: median {} runs, missed as {misses:?}", runs[SEARCHES / 2]);
    }

    fn check(plants: &[Plant], runner: Runner, noise: u64) {
        let mut score = Self::default();
        plants.iter().for_each(|&plant| score.add(plant, runner, noise));
        let Self { searches, right, wrong } = score;
        println!("{right} right and {wrong} wrong, of {searches}");
        assert!(right * 100 >= searches * 95 && wrong * 100 <= searches * 2, "{right} right and {wrong} wrong");
    }
}

const OF_ORDER: [Plant; 5] =
    [Plant::Polluter, Plant::LatePolluter, Plant::CleanedPolluter, Plant::TwoPolluters, Plant::SetUp];

#[test]
fn polluters_and_set_up_are_named_where_the_order_can_be_given() {
    Score::check(&OF_ORDER, Runner::Pytest, 0);
}

#[test]
fn polluters_and_set_up_are_named_where_a_seed_gives_the_order() {
    Score::check(&OF_ORDER, Runner::Go, 0);
}

#[test]
fn other_causes_are_named() {
    let plants = [Plant::Stress, Plant::Workers, Plant::HashSeed, Plant::TimeZone, Plant::Always, Plant::Nothing];
    Score::check(&plants, Runner::Pytest, 0);
}

#[test]
fn chance_is_given_no_other_cause() {
    Score::check(&[Plant::Chance], Runner::Pytest, 0);
    Score::check(&[Plant::Chance], Runner::Go, 0);
}

#[test]
fn a_file_left_behind_gets_no_other_cause_blamed() {
    Score::check(&[Plant::Leftover], Runner::Pytest, 0);
}

#[test]
fn stray_failures_do_not_hide_the_cause() {
    Score::check(&[Plant::Polluter, Plant::CleanedPolluter, Plant::SetUp, Plant::Stress], Runner::Pytest, 2);
}

fn with_sure_polluter(blame: impl Fn(&World) -> Vec<Lead>) -> Conclusion {
    let mut world = World { strength: 100, ..World::new(Plant::Polluter, Runner::Pytest, 0, 0) };
    let case = Case { blamed: blame(&world), ..world.case(Runner::Pytest) };
    let conclusion = search(&case, &mut world).unwrap();
    assert!(world.is_right(conclusion.cause.as_ref().unwrap()));
    conclusion
}

#[test]
fn a_sure_polluter_takes_few_runs_and_fewer_with_a_history() {
    let lead = |test: usize| vec![Lead { before: vec![id(test)], seed: None }];
    assert!(with_sure_polluter(|_| Vec::new()).runs <= 15);
    assert_eq!(with_sure_polluter(|world| lead(world.actors[0])).runs, 5);
    // The history's suspect is tested, not believed.
    assert!(with_sure_polluter(|world| lead(world.actors[1])).runs <= 18);
}
