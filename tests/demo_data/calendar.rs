//! When CI ran, and on what: pushes in working hours, and a nightly build of main.

use std::ops::Range;

use chrono::{DateTime, SecondsFormat};

use crate::rng::Rng;

/// Seconds since the Unix epoch.
pub type Time = u64;

pub const MINUTE: Time = 60;
pub const HOUR: Time = 60 * MINUTE;
const DAY: Time = 24 * HOUR;

pub const fn oct(day: u64) -> Time {
    const OCTOBER_2026: Time = 1_790_812_800;
    OCTOBER_2026 + (day - 1) * DAY
}

pub const fn nov(day: u64) -> Time {
    oct(31 + day)
}

pub const fn dec(day: u64) -> Time {
    nov(30 + day)
}

/// Twelve weeks, from a Monday to a Friday.
pub const HISTORY: Range<Time> = oct(1) - 3 * DAY..dec(19);
pub const MAIN: &str = "main";
pub const RED_BRANCH: &str = "feature/partial-refunds";

const TOPICS: &str = "wishlist order-export saved-cards gift-cards stock-alerts guest-checkout \
    search-facets address-book invoice-pdf loyalty-points bundle-pricing returns-portal \
    product-reviews delivery-slots rate-limits dark-mode price-history pickup-points audit-log \
    image-cdn sitemap vat-numbers back-orders passkeys cart-merge size-guide webhooks";

#[derive(Clone)]
pub struct Commit {
    pub sha: String,
    pub branch: String,
    /// When the newest commit of main that this one contains landed.
    pub base: Time,
    /// More pushes to its branch follow.
    pub draft: bool,
}

pub struct Run {
    pub id: u64,
    pub started: Time,
    pub commit: Commit,
}

pub fn rfc3339(time: Time) -> String {
    let time = DateTime::from_timestamp(time as i64, 0).unwrap_or_default();
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn history() -> Vec<Run> {
    let mut rng = Rng::named("calendar");
    let mut repository = Repository::new(&mut rng);
    let mut builds = Vec::new();
    for (number, day) in HISTORY.step_by(DAY as usize).enumerate() {
        builds.push((day + 2 * HOUR + rng.within(0..10 * MINUTE), repository.head.clone()));
        let is_weekday = number % 7 < 5;
        if is_weekday {
            let pushes = rng.within(4..8);
            let gap = 10 * HOUR / pushes;
            for push in 0..pushes {
                let time = day + 8 * HOUR + push * gap + rng.within(0..gap - 30 * MINUTE);
                builds.push((time, repository.push(time, &mut rng)));
            }
        }
    }
    builds.into_iter().map(|(started, commit)| run(started, commit)).collect()
}

/// The run after the history. Its branch left main before the last week's breakages.
pub fn red_build(history: &[Run]) -> Run {
    let sha = Rng::named(RED_BRANCH).hex(40);
    let started = history.last().map_or(HISTORY.end, |last| last.started + 40 * MINUTE);
    run(started, Commit { sha, branch: RED_BRANCH.into(), base: dec(11), draft: true })
}

fn run(started: Time, commit: Commit) -> Run {
    Run { id: 8_841_000_000 + (started - HISTORY.start) / 7, started, commit }
}

struct Repository {
    head: Commit,
    open: Vec<Branch>,
    opened: usize,
}

struct Branch {
    name: String,
    base: Time,
    pushes_left: u64,
}

impl Repository {
    fn new(rng: &mut Rng) -> Self {
        Self { head: main_commit(HISTORY.start, rng), open: Vec::new(), opened: 0 }
    }

    /// The next commit anybody pushes: a merge, a small change straight to main, or branch work.
    fn push(&mut self, time: Time, rng: &mut Rng) -> Commit {
        let finished = self.open.iter().position(|branch| branch.pushes_left == 0);
        let merged = finished.map(|index| self.open.remove(index));
        if merged.is_some() || rng.percent(30) {
            self.head = main_commit(time, rng);
            return self.head.clone();
        }
        if self.open.is_empty() || (self.open.len() == 1 && rng.percent(40)) {
            self.open_branch(rng);
        }
        let index = rng.index(self.open.len());
        let Branch { name, base, pushes_left } = &mut self.open[index];
        *pushes_left -= 1;
        Commit { sha: rng.hex(40), branch: name.clone(), base: *base, draft: *pushes_left > 0 }
    }

    fn open_branch(&mut self, rng: &mut Rng) {
        let topics: Vec<_> = TOPICS.split_whitespace().collect();
        let kind = ["feature", "fix", "chore"][self.opened / topics.len() % 3];
        let name = format!("{kind}/{}", topics[self.opened % topics.len()]);
        self.open.push(Branch { name, base: self.head.base, pushes_left: rng.within(2..5) });
        self.opened += 1;
    }
}

fn main_commit(time: Time, rng: &mut Rng) -> Commit {
    Commit { sha: rng.hex(40), branch: MAIN.into(), base: time, draft: false }
}
