//! Attempts, and the executions that they add up to.

use std::num::NonZeroU32;

use serde::{Serialize, Serializer};

use super::{BatchId, RunId, SignatureId, VariantId, words};

words! {
    pub enum Status {
        Pass = "pass" | "passed" | "ok" | "success" | "succeeded" | "successful" | "xpass" | "xpassed",
        Fail = "fail" | "failed" | "failure" | "error" | "errored" | "broken" | "timeout" | "timed-out"
            | "crashed" | "rerun",
        Skip = "skip" | "skipped" | "ignored" | "disabled" | "pending" | "todo" | "not-run" | "not-executed"
            | "xfail" | "xfailed",
    }
}

/// The dimension of an attempt that came after a failure, where the report does not show that it was a retry.
/// It may as well be another test of the same name, or a repetition that forgives nothing.
pub const INFERRED_RETRY: (&str, &str) = ("flakedesk.retry", "inferred");

words! {
    /// Why flakedesk itself ran a test again, apart from its suite.
    pub enum Rerun {
        /// The test had failed, so it was run again by itself.
        Alone = "alone",
        /// The test is new, so it was repeated to see whether it is steady.
        BurnIn = "burn-in",
    }
}

impl Rerun {
    /// The dimension that marks such attempts.
    pub const DIMENSION: &str = "flakedesk.rerun";
    const FOLDER_PREFIX: &str = "flakedesk-";

    /// The folder for the reports of one round, which lies beside those of the suite.
    pub fn folder(self, round: usize) -> String {
        format!("{}{self}-{round}", Self::FOLDER_PREFIX)
    }

    pub fn of_folder(name: &str) -> Option<Self> {
        let (word, round) = name.strip_prefix(Self::FOLDER_PREFIX)?.rsplit_once('-')?;
        let is_numbered = round.parse::<usize>().is_ok();
        word.parse().ok().filter(|_| is_numbered)
    }
}

/// A duration, kept one higher than its value so that an unknown one costs no extra space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Millis(NonZeroU32);

impl Millis {
    pub fn new(ms: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(ms))
    }

    /// Returns `None` for a number that cannot be a duration, such as the -1 that some runners write.
    pub fn from_f64(ms: f64) -> Option<Self> {
        (ms >= 0.0 && ms.is_finite()).then(|| Self::new((ms + 0.5) as u32))
    }

    pub fn from_seconds(seconds: f64) -> Option<Self> {
        Self::from_f64(seconds * 1e3)
    }

    pub fn get(self) -> u32 {
        self.0.get() - 1
    }
}

impl Serialize for Millis {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_u32(self.get())
    }
}

/// Where to find a failure's text, which stays in the store until someone reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FailureRef {
    pub text: u32,
    pub signature: SignatureId,
}

/// One try of one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub batch: BatchId,
    /// The batch's run and variant. They are repeated here, because searches would otherwise jump all over memory.
    pub run: RunId,
    pub variant: VariantId,
    /// Orders the attempts within one run attempt.
    pub try_number: i32,
    pub status: Status,
    pub duration: Option<Millis>,
    /// This is `None` where the report says only that the attempt failed.
    pub failure: Option<FailureRef>,
}

impl Attempt {
    /// The same key as [`super::Batch::job`].
    pub fn job(&self) -> (RunId, VariantId) {
        (self.run, self.variant)
    }

    pub fn failed(&self) -> bool {
        self.status == Status::Fail
    }
}

words! {
    /// How an execution went.
    pub enum Outcome {
        Passed = "passed",
        /// An attempt failed, and a later one passed.
        Retried = "retried",
        /// The last attempt failed.
        Failed = "failed",
        Skipped = "skipped",
    }
}

/// All attempts of one test in one variant in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    pub run: RunId,
    pub variant: VariantId,
    pub passes: u32,
    pub failures: u32,
    /// Whether the last attempt failed.
    pub red: bool,
}

impl Execution {
    pub fn new(run: RunId, variant: VariantId) -> Self {
        Self { run, variant, passes: 0, failures: 0, red: false }
    }

    /// The run and variant of this execution, which is the same key as [`super::Batch::job`].
    pub fn job(&self) -> (RunId, VariantId) {
        (self.run, self.variant)
    }

    /// Adds the next attempt.
    pub fn record(&mut self, status: Status) {
        match status {
            Status::Pass => {
                self.passes += 1;
                self.red = false;
            }
            Status::Fail => {
                self.failures += 1;
                self.red = true;
            }
            Status::Skip => {}
        }
    }

    /// Adds the next attempt, which may be a [`Rerun`]. A rerun that passes leaves a red execution red.
    pub fn record_as(&mut self, status: Status, rerun: Option<Rerun>) {
        let stays_red = self.red && rerun.is_some();
        self.record(status);
        self.red |= stays_red;
    }

    pub fn failed(&self) -> bool {
        self.failures > 0
    }

    pub fn passed(&self) -> bool {
        self.passes > 0
    }

    pub fn outcome(&self) -> Outcome {
        match (self.red, self.failed(), self.passed()) {
            (true, ..) => Outcome::Failed,
            (_, true, _) => Outcome::Retried,
            (_, _, true) => Outcome::Passed,
            _ => Outcome::Skipped,
        }
    }
}
