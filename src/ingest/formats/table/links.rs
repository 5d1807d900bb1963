//! Tells a column of links to jobs from a column of links to single tests.
//!
//! Rows with different links are different reports, since they may be rival jobs of one run. But where no two rows have
//! the same link, that would make a report of each row.

use foldhash::{HashMap, HashSet};

use crate::ingest::hash_texts;

/// Once this many rows have had a link of their own, all the others are taken to have one too.
const TELLING_ROWS: usize = 1000;

#[derive(Default)]
pub struct Links {
    seen: HashSet<String>,
    /// Whether two rows have had one link.
    are_shared: bool,
    /// The first link of each job, by a hash of the cells that name the job.
    of_job: HashMap<u128, String>,
    last_test: String,
    last_job: u128,
}

impl Links {
    /// Returns the link of a row's job, if the row's link is its own and not that one.
    pub fn in_place_of(&mut self, link: &str, job: [&str; 3], test: &str) -> Option<&str> {
        if !self.are_shared && self.seen.len() < TELLING_ROWS {
            self.are_shared = !self.seen.insert(link.to_owned());
        }
        if self.are_shared {
            return None;
        }
        let job = hash_texts(job);
        // One test under two links may have run in two jobs. As one report, its rows would read as a retry.
        let is_repeated = self.last_job == job && self.last_test == test;
        self.last_job = job;
        test.clone_into(&mut self.last_test);
        let of_job = self.of_job.entry(job).or_insert_with(|| link.to_owned());
        (!is_repeated && of_job != link).then_some(of_job)
    }
}
