//! pytest, with the knobs that its installed plugins offer.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Axis, Config, Invocation, Suite};
use crate::model::knob;

const REPORT: &str = "junit.xml";
/// Of pytest-randomly, which shuffles unless it is told not to, and of pytest-random-order.
const SEED_OPTIONS: [&str; 2] = ["--randomly-seed", "--random-order-seed"];

pub struct Pytest {
    arguments: Vec<String>,
    seed_option: Option<&'static str>,
    has_randomly: bool,
    has_workers: bool,
}

impl Pytest {
    pub fn probe(arguments: &[String]) -> Result<Self> {
        let help = Invocation::of(["pytest", "--help"]).output()?;
        let seed_option = SEED_OPTIONS.into_iter().find(|option| help.contains(option));
        Ok(Self {
            arguments: arguments.to_vec(),
            seed_option,
            has_randomly: help.contains(SEED_OPTIONS[0]),
            has_workers: help.contains("--numprocesses"),
        })
    }

    fn with_knobs(&self, config: &Config) -> Invocation {
        let mut run = Invocation { variables: config.variables(), ..Invocation::of(["pytest"]) };
        run.variables.push((
            "PYTHONHASHSEED".to_owned(),
            config.changed(knob::HASH_SEED).map_or(0, |_| config.seed).to_string(),
        ));
        match self.seed_option.filter(|_| config.changed(knob::ORDER).is_some()) {
            Some(option) => run.words.push(format!("{option}={}", config.seed)),
            None if self.has_randomly => run.words.extend(["-p", "no:randomly"].map(String::from)),
            None => {}
        }
        run.words.extend(self.has_workers.then(|| format!("-n{}", config.changed(knob::WORKERS).unwrap_or("0"))));
        run.words.extend(self.arguments.iter().cloned());
        run
    }
}

impl Suite for Pytest {
    fn axes(&self) -> Vec<Axis> {
        let workers = self.has_workers.then(|| Axis::new(knob::WORKERS, [0, 4]));
        [self.seed_option.map(|_| Axis::order()), workers, Some(Axis::new(knob::HASH_SEED, ["fixed", "random"]))]
            .into_iter()
            .flatten()
            .collect()
    }

    fn parts(&self) -> Vec<String> {
        vec![format!("pytest {}", self.arguments.join(" "))]
    }

    fn invocation(&self, _: usize, config: &Config, scratch: &Path) -> Invocation {
        let mut run = self.with_knobs(config);
        // With a cache of its own, no run can change the order of the next.
        run.words.splice(
            1..1,
            [
                format!("--junitxml={}", scratch.join(REPORT).display()),
                format!("-ocache_dir={}", scratch.join("cache").display()),
            ],
        );
        run
    }

    fn arguments(&self) -> &[String] {
        &self.arguments
    }

    fn reports(&self, _: usize, scratch: &Path) -> Vec<PathBuf> {
        vec![scratch.join(REPORT)]
    }

    fn repro(&self, _: usize, config: &Config) -> String {
        self.with_knobs(config).line()
    }

    fn notes(&self) -> Vec<String> {
        let missing = [
            (self.seed_option.is_none(), "Test order", "pytest-randomly"),
            (!self.has_workers, "The number of workers", "pytest-xdist"),
        ];
        missing
            .into_iter()
            .filter(|(is_missing, ..)| *is_missing)
            .map(|(_, knob, plugin)| format!("{knob} is not varied, because the plugin {plugin} is missing."))
            .collect()
    }
}
