//! Tells a column of links to jobs from a column of links to single tests.
//!
//! Rows with different links are different reports, since they may be rival jobs of one run. But where each test has a
//! link of its own, that would make a report of each row. Such rows are pooled in **layers** instead. A job's first layer
//! has every test under its first link, the second has the tests that come again under another link, and so on. Each
//! layer is a report, so two links never become two tries of one report, and the usual rules tell a retry from a rival.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Column;
use super::row::Row;
use crate::ingest::{TestKey, hash_texts};

/// At most this many bytes of rows wait while it is unclear what their links lead to.
const MOST_HELD_BYTES: usize = 8 << 20;

/// What a table's links lead to.
pub enum Links {
    Unclear(LinkSample),
    OfJobs,
    OfTests(TestLinks),
}

impl Links {
    /// Settles what the links lead to, and returns the rows that have waited for that.
    pub fn decide(&mut self) -> Vec<Row<'static>> {
        let Self::Unclear(sample) = self else { return Vec::new() };
        let rows = std::mem::take(&mut sample.rows);
        let are_of_tests = sample.has_job_with_several_tests && !sample.has_link_with_several_tests;
        *self = if are_of_tests { Self::OfTests(TestLinks::default()) } else { Self::OfJobs };
        rows
    }
}

/// The first rows that have links. They wait, so that the whole table is read by one rule.
#[derive(Default)]
pub struct LinkSample {
    rows: Vec<Row<'static>>,
    bytes: usize,
    /// These two hold the first test that came with each link, and in each job. Tests and jobs are given by their hashes.
    test_by_link: HashMap<String, u128>,
    test_by_job: HashMap<u128, u128>,
    has_link_with_several_tests: bool,
    has_job_with_several_tests: bool,
}

impl LinkSample {
    /// Once one row waits, all later ones do, because their order numbers the tries.
    pub fn wants(&self, row: &Row) -> bool {
        !self.rows.is_empty() || link_of(row).is_some()
    }

    pub fn hold(&mut self, row: Row) {
        if let Some(link) = link_of(&row) {
            let test = hash_texts(row.id_parts());
            self.has_link_with_several_tests |= *self.test_by_link.entry(link.to_owned()).or_insert(test) != test;
            self.has_job_with_several_tests |= *self.test_by_job.entry(job_of(&row)).or_insert(test) != test;
        }
        self.bytes += row.size();
        self.rows.push(row.into_owned());
    }

    pub fn is_enough(&self) -> bool {
        self.has_link_with_several_tests || self.bytes > MOST_HELD_BYTES
    }
}

/// Sorts the rows of a table in which each test has its own link into layers.
#[derive(Default)]
pub struct TestLinks {
    /// The key is a hash of the cells that name the job.
    jobs: HashMap<u128, Job>,
}

struct Job {
    first_link: String,
    newest_rows: HashMap<TestKey, NewestRow>,
}

/// Where the newest row of one test in one job went.
struct NewestRow {
    link_hash: u32,
    layer: u32,
}

impl TestLinks {
    /// Gives the row the first link of its job, makes a dimension of its own link, and returns its layer.
    pub fn pool(&mut self, row: &mut Row, test: TestKey) -> u32 {
        let Some(link) = link_of(row) else { return 0 };
        let new_job = || Job { first_link: link.to_owned(), newest_rows: HashMap::default() };
        let job = self.jobs.entry(job_of(row)).or_insert_with(new_job);
        let link_hash = xxh3_64(link.as_bytes()) as u32;
        let newest = job.newest_rows.entry(test).or_insert(NewestRow { link_hash, layer: 0 });
        if newest.link_hash != link_hash {
            *newest = NewestRow { link_hash, layer: newest.layer + 1 };
        }
        if link != job.first_link {
            let own = std::mem::replace(&mut row.cells[Column::Url as usize], job.first_link.clone().into());
            row.dimensions.push((Column::Url.word().into(), own));
        }
        newest.layer
    }
}

/// A row with no run id is left alone, because its link may be all that tells its run from another.
fn link_of<'a>(row: &'a Row) -> Option<&'a str> {
    row.value(Column::RunId).and(row.value(Column::Url))
}

fn job_of(row: &Row) -> u128 {
    hash_texts([Column::RunId, Column::RunAttempt, Column::Variant].map(|column| row.text(column)))
}
