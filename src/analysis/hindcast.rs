//! What the built-in detectors would have flagged week by week, from the runs known then.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::{Analysis, Detector, Scope};
use crate::model::{Period, Test, TestId, Timestamp};

/// The start of the week in which each detector first flagged each test.
type FirstFlags = HashMap<(Detector, TestId), Timestamp>;

/// By the start of the first week. Each label compares the detectors again, and must not wait for this.
#[derive(Default)]
pub struct Hindcasts(Mutex<HashMap<Timestamp, FirstFlags>>);

impl Analysis {
    /// Weeks count from `since`, and the first takes in all that came before.
    pub fn first_flagged(&self, detector: Detector, since: Timestamp) -> Vec<(TestId, Timestamp)> {
        let mut known = self.hindcasts.0.lock().unwrap_or_else(PoisonError::into_inner);
        let flags = known.entry(since).or_insert_with(|| self.hindcast(since));
        flags.iter().filter(|((own, _), _)| *own == detector).map(|(&(_, test), &week)| (test, week)).collect()
    }

    fn hindcast(&self, since: Timestamp) -> FirstFlags {
        let weeks: BTreeSet<Timestamp> =
            self.history.runs.iter().map(|run| run.started_at.unwrap_or(since).week_from(since)).collect();
        let mut first = FirstFlags::default();
        for week in weeks {
            let scope = Scope { until: Some(week + Period::WEEK - Period(1)), ..self.scope.clone() };
            for finding in Self::of_tests(self.history.clone(), scope, self.rules.clone(), Test::ever_failed).findings {
                for &detector in Detector::ALL.iter().filter(|&&detector| finding.is_flagged_by(detector)) {
                    first.entry((detector, finding.test)).or_insert(week);
                }
            }
        }
        first
    }
}
