//! The kinds of suite: which knobs each has, and the plan that a setting of them makes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Axis, Config, Suite};
use crate::model::{Runner, knob};
use crate::runner::{GoBinaries, GoRun, Invocation, Plan, PytestPlugins, Results, Selection, TestCommand};

/// pytest runs with no workers in an ordinary run, and with some in the others.
const WORKER_COUNTS: [usize; 2] = [0, 4];
/// Go runs with each of these numbers of processors, beside the usual one.
const PROCESSOR_COUNTS: [usize; 3] = [1, 2, 4];

fn shuffle_seed(config: &Config) -> Option<u64> {
    config.changed(knob::ORDER).map(|_| config.seed.into())
}

fn plan(config: &Config) -> Plan {
    Plan { variables: config.variables(), ..Plan::default() }
}

/// Returns the process for a plan that selects no tests, which never takes more than one.
fn whole_run(command: &TestCommand, plan: &Plan, scratch: &Path) -> Invocation {
    command.invocations(plan, scratch).pop().unwrap_or_default()
}

/// The user's command, with no knobs of its own.
pub struct Shell {
    name: String,
    command: TestCommand,
}

impl Shell {
    pub fn new(words: &[String], fixed_report: Option<PathBuf>) -> Result<Self> {
        Ok(Self { name: words.join(" "), command: TestCommand::recognise(words, fixed_report)? })
    }
}

impl Suite for Shell {
    fn axes(&self) -> Vec<Axis> {
        Vec::new()
    }

    fn parts(&self) -> Vec<String> {
        vec![self.name.clone()]
    }

    fn invocation(&self, _: usize, config: &Config, scratch: &Path) -> Invocation {
        whole_run(&self.command, &plan(config), scratch)
    }

    fn results(&self, _: usize, scratch: &Path) -> Result<Results> {
        self.command.results(scratch)
    }

    fn repro(&self, _: usize, config: &Config) -> String {
        self.command.repro(&plan(config))
    }
}

/// pytest, with the knobs that its installed plugins offer.
pub struct Pytest {
    arguments: Vec<String>,
    plugins: PytestPlugins,
}

impl Pytest {
    pub fn probe(arguments: &[String]) -> Result<Self> {
        let plugins = PytestPlugins::probe(&TestCommand::default_for(Runner::Pytest))?;
        Ok(Self { arguments: arguments.to_vec(), plugins })
    }

    fn with_knobs(&self, config: &Config) -> (TestCommand, Plan) {
        let options = self.plugins.options(shuffle_seed(config), config.changed(knob::WORKERS).unwrap_or("0"));
        let hash_seed = config.changed(knob::HASH_SEED).map_or(0, |_| config.seed);
        let mut plan = plan(config);
        plan.variables.push(("PYTHONHASHSEED".to_owned(), hash_seed.to_string()));
        (TestCommand::usual(Runner::Pytest, &[options, self.arguments.clone()].concat()), plan)
    }
}

impl Suite for Pytest {
    fn axes(&self) -> Vec<Axis> {
        let order = self.plugins.can_repeat_shuffle().then(Axis::order);
        let workers = self.plugins.has_workers.then(|| Axis::new(knob::WORKERS, WORKER_COUNTS));
        [order, workers, Some(Axis::new(knob::HASH_SEED, ["fixed", "random"]))].into_iter().flatten().collect()
    }

    fn parts(&self) -> Vec<String> {
        vec![format!("pytest {}", self.arguments.join(" "))]
    }

    fn invocation(&self, _: usize, config: &Config, scratch: &Path) -> Invocation {
        let (command, plan) = self.with_knobs(config);
        whole_run(&command, &plan, scratch)
    }

    fn arguments(&self) -> &[String] {
        &self.arguments
    }

    fn results(&self, _: usize, scratch: &Path) -> Result<Results> {
        TestCommand::default_for(Runner::Pytest).results(scratch)
    }

    fn repro(&self, _: usize, config: &Config) -> String {
        let (command, plan) = self.with_knobs(config);
        command.repro(&plan)
    }

    fn notes(&self) -> Vec<String> {
        let note = |knob, plugin| format!("{knob} is not varied, because the plugin {plugin} is missing.");
        let mut notes = Vec::new();
        if !self.plugins.can_repeat_shuffle() {
            notes.push(note("Test order", "pytest-randomly"));
        }
        if !self.plugins.has_workers {
            notes.push(note("The number of workers", "pytest-xdist"));
        }
        notes
    }
}

/// Go's packages, each built once.
pub struct Go {
    binaries: GoBinaries,
    tests: Selection,
    timeout: Duration,
    race: Race,
}

/// Whether there are binaries with the race detector.
enum Race {
    Unwanted,
    Built,
    /// Their build failed, and this is the last line of the error.
    Failed(String),
}

impl Go {
    pub fn build(
        patterns: &[String],
        build_flags: &[String],
        tests: Selection,
        with_race: bool,
        timeout: Duration,
    ) -> Result<Self> {
        let binaries = GoBinaries::build(patterns, build_flags)?;
        let race = match with_race.then(|| binaries.build_with_race_detector()) {
            None => Race::Unwanted,
            Some(Ok(())) => Race::Built,
            Some(Err(error)) => Race::Failed(format!("{error:#}").lines().last().unwrap_or_default().to_owned()),
        };
        Ok(Self { binaries, tests, timeout, race })
    }

    fn with_knobs(&self, package: usize, config: &Config) -> GoRun {
        let mut plan = Plan { tests: self.tests.clone(), shuffle: shuffle_seed(config), ..plan(config) };
        plan.variables
            .extend(config.changed(knob::PROCESSORS).map(|count| ("GOMAXPROCS".to_owned(), count.to_owned())));
        GoRun { package, has_race_detector: config.changed(knob::RACE).is_some(), plan }
    }
}

impl Suite for Go {
    fn axes(&self) -> Vec<Axis> {
        let usual = std::env::var("GOMAXPROCS")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(std::thread::available_parallelism().map_or(1, usize::from));
        let race =
            matches!(self.race, Race::Built).then(|| Axis { is_rare: true, ..Axis::new(knob::RACE, ["off", "on"]) });
        [Axis::order(), Axis::new(knob::PROCESSORS, [usual].into_iter().chain(PROCESSOR_COUNTS))]
            .into_iter()
            .chain(race)
            .collect()
    }

    fn parts(&self) -> Vec<String> {
        self.binaries.packages()
    }

    fn invocation(&self, part: usize, config: &Config, scratch: &Path) -> Invocation {
        self.binaries.invocation(&self.with_knobs(part, config), self.timeout, scratch)
    }

    fn arguments(&self) -> &[String] {
        self.binaries.build_flags()
    }

    fn results(&self, part: usize, scratch: &Path) -> Result<Results> {
        self.binaries.results(part, scratch)
    }

    fn repro(&self, part: usize, config: &Config) -> String {
        self.binaries.repro(&self.with_knobs(part, config))
    }

    fn is_prebuilt(&self) -> bool {
        true
    }

    fn notes(&self) -> Vec<String> {
        match &self.race {
            Race::Failed(why) => vec![format!("The race detector is left out, because its build failed: {why}")],
            Race::Unwanted | Race::Built => Vec::new(),
        }
    }
}
