//! What a failure's text says about the process that ran the test.

use super::Failure;

/// These words show that the test's code did not compile or could not be imported.
const BUILD_FAILURES: [&str; 4] =
    ["[build failed]", "[setup failed]", "collection failure", "ImportError while importing test module"];
/// These words show that the test's process was ended from outside.
const TERMINATIONS: [&str; 3] =
    ["The forked VM terminated", "process aborted with signal 2 (SIGINT)", "process aborted with signal 15 (SIGTERM)"];

impl Failure {
    fn says(&self, words: &str) -> bool {
        self.message.contains(words) || self.trace.contains(words)
    }

    /// Whether the failure holds only the lines that Go prints around any failed test.
    pub fn is_bare(&self) -> bool {
        self.message
            .lines()
            .chain(self.trace.lines())
            .map(str::trim)
            .all(|line| matches!(line, "" | "Failed") || line.starts_with("=== ") || line.starts_with("--- "))
    }

    pub fn is_build_failure(&self) -> bool {
        BUILD_FAILURES.into_iter().any(|words| self.says(words))
    }

    /// Whether a pytest-xdist worker died under the test. Another worker may or may not have run the rest.
    pub fn is_lost_worker(&self) -> bool {
        self.says("crashed while running")
    }

    /// Whether the test process died, was cancelled or never started, so that other tests did not get to run.
    pub fn is_crash(&self) -> bool {
        let is_go_panic = (self.says("panic: ") || self.says("fatal error: ")) && self.says("goroutine ");
        let is_go_exit = self.trace.starts_with("=== RUN") && !self.says("--- FAIL");
        let was_terminated = TERMINATIONS.into_iter().any(|words| self.says(words));
        self.is_build_failure() || is_go_panic || is_go_exit || was_terminated
    }
}
