//! Hourly runs of a suite in which one test in fifty is flaky.

use std::path::{Path, PathBuf};

use flakedesk::model::{Period, Timestamp};

use crate::reports::Writer;

pub const TESTS_PER_MODULE: usize = 25;
pub const TESTS_PER_FLAKE: usize = 50;
const MODULES_PER_PACKAGE: usize = 20;

pub struct Run {
    pub id: usize,
    pub commit: String,
    pub started_at: Timestamp,
    pub attempts: Vec<Attempt>,
}

pub struct Attempt {
    pub number: usize,
    pub package: String,
    pub module: String,
    pub name: String,
    pub ms: usize,
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub message: String,
    pub trace: String,
}

/// A number that looks random and depends only on its arguments.
pub fn noise(test: usize, run: usize) -> usize {
    xxhash_rust::xxh3::xxh3_64_with_seed(&test.to_le_bytes(), run as u64) as usize
}

pub fn fails(test: usize, run: usize) -> bool {
    test.is_multiple_of(TESTS_PER_FLAKE) && noise(test, run) % 100 < 2 + test / TESTS_PER_FLAKE % 25
}

impl Run {
    fn new(id: usize, tests: usize) -> Self {
        Self {
            id,
            commit: format!("{:040x}", 1 + id - id % 5 / 4),
            started_at: Timestamp(1_767_571_200_000) + Period(Period::HOUR.0 * id as i64),
            attempts: (0..tests).map(|test| Attempt::new(test, id)).collect(),
        }
    }

    pub fn modules(&self) -> impl Iterator<Item = &[Attempt]> {
        self.attempts.chunks(TESTS_PER_MODULE)
    }
}

impl Attempt {
    pub fn new(test: usize, run: usize) -> Self {
        let name = format!("test_{test:06}");
        let module = test / TESTS_PER_MODULE;
        let failure = fails(test, run).then(|| {
            let message = format!("ConnectionRefusedError: 127.0.0.1:{} refused", 40_000 + noise(run, test) % 20_000);
            Failure { trace: format!("def {name}():\n{}E   {message}", "    step()\n".repeat(8)), message }
        });
        Self {
            number: test,
            package: format!("pkg{}", module / MODULES_PER_PACKAGE),
            module: format!("test_mod{module}"),
            name,
            ms: noise(test, run) / 100 % 200,
            failure,
        }
    }

    pub fn class(&self) -> String {
        format!("tests.{}.{}", self.package, self.module)
    }

    pub fn file(&self, extension: &str) -> String {
        format!("tests/{}/{}.{extension}", self.package, self.module)
    }

    pub fn node_id(&self) -> String {
        format!("{}::{}", self.file("py"), self.name)
    }

    pub fn seconds(&self) -> f64 {
        self.ms as f64 / 1e3
    }

    /// The runner's word for how it went.
    pub fn outcome(&self, passed: &'static str, failed: &'static str) -> &'static str {
        if self.failure.is_some() { failed } else { passed }
    }

    /// What `write` makes of its failure, or nothing if it passed.
    pub fn if_failed<T: Default>(&self, write: impl Fn(&Failure) -> T) -> T {
        self.failure.as_ref().map(write).unwrap_or_default()
    }
}

/// Returns the reports' paths.
pub fn write(root: &Path, tests: usize, runs: usize, report: Writer) -> Vec<PathBuf> {
    let write_run = |id: usize| {
        let folder = root.join(format!("run-{id}"));
        let run = Run::new(id, tests);
        let Run { commit, started_at, .. } = &run;
        let manifest = format!(
            r#"{{"run_id": "{id}", "commit_sha": "{commit}", "branch": "main", "started_at": "{started_at}"}}"#
        );
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("run.json"), manifest).unwrap();
        std::fs::write(folder.join("report"), report(&run)).unwrap();
        folder.join("report")
    };
    (0..runs).map(write_run).collect()
}
