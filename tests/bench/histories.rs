//! Writes large histories straight into the tables, because ingesting their reports would take many minutes.

use std::ops::Range;
use std::path::Path;

use flakedesk::app::Desk;
use flakedesk::model::{Period, Timestamp};
use rusqlite::{Connection, params};

use crate::workload::{self, Attempt, TESTS_PER_MODULE};

/// When the newest run of every such history started.
pub const END: Timestamp = Timestamp(1_780_000_000_000);

pub struct Shape {
    pub tests: usize,
    pub runs: usize,
    pub between_runs: Period,
    pub variants: usize,
    pub shards: usize,
    /// Each run takes one module in so many.
    pub selection: usize,
    /// Only `show` and the trends read them, and they take most of the space.
    pub has_durations: bool,
}

impl Shape {
    /// Returns the number of attempts.
    pub fn write(&self, file: &Path) -> usize {
        drop(Desk::create(file, Default::default()).unwrap());
        let db = Connection::open(file).unwrap();
        db.execute_batch("PRAGMA synchronous = OFF; BEGIN").unwrap();
        db.execute("INSERT INTO dimension_sets (id, json) VALUES (1, '{}')", []).unwrap();
        db.execute("INSERT INTO signatures (id, key, title) VALUES (1, 'refused', 'Connection refused')", []).unwrap();
        for test in 0..self.tests {
            let attempt = Attempt::new(test, 0);
            let name = format!("{}::{}", attempt.class(), attempt.name);
            insert(&db, "INSERT INTO tests (id, name) VALUES (?, ?)", params![test + 1, name]);
        }
        let attempts = (0..self.runs).map(|run| self.write_run(&db, run)).sum();
        db.execute_batch("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        // An ingest ends with this too.
        Desk::create(file, Default::default()).unwrap().renew_shortcuts().unwrap();
        attempts
    }

    fn write_run(&self, db: &Connection, run: usize) -> usize {
        // Runs are told by their age, so that histories of any length end alike.
        let age = self.runs - 1 - run;
        let start = END - Period(self.between_runs.0 * age as i64);
        let commit = format!("{:040x}", 1 + age - age % 5 / 4);
        let sql = "INSERT INTO runs (name, commit_sha, branch, started_at, ingested_at) VALUES (?, ?, 'main', ?, ?)";
        let run = insert(db, sql, params![run.to_string(), commit, start.0, start.0]);

        let modules = 0..self.tests / TESTS_PER_MODULE;
        let modules =
            Vec::from_iter(modules.filter(|&module| workload::noise(module, age).is_multiple_of(self.selection)));
        for variant in 0..self.variants {
            for shard in 0..self.shards {
                let own = modules.iter().skip(shard).step_by(self.shards);
                let tests = own.flat_map(|module| module * TESTS_PER_MODULE..(module + 1) * TESTS_PER_MODULE);
                let (failed, passed): (Vec<usize>, Vec<usize>) =
                    tests.partition(|&test| workload::fails(test, age * self.variants + variant));
                let variant = if self.variants > 1 { format!("variant-{variant}") } else { String::new() };
                self.write_batch(db, run, &variant, &passed, &failed);
            }
        }
        modules.len() * TESTS_PER_MODULE * self.variants
    }

    fn write_batch(&self, db: &Connection, run: i64, variant: &str, passed: &[usize], failed: &[usize]) {
        let spans = passed.chunk_by(|a, b| a + 1 == *b).map(|span| span[0] + 1..span[0] + 1 + span.len());
        let spans = Vec::from_iter(spans);
        let attempts = passed.len() + failed.len();
        let sql = "INSERT INTO batches (run_id, run_attempt, variant, dimension_set_id, attempts, duration_ms, passed, skipped)
                   VALUES (?1, 1, ?2, 1, ?3, ?3 * 99, ?4, x'')";
        let batch = insert(db, sql, params![run, variant, attempts, encode(&spans)]);
        if self.has_durations {
            let block = |span: &Range<usize>| format!(r#""{}":[{}99]"#, span.start, "99,".repeat(span.len() - 1));
            let short_spans = spans.iter().flat_map(|span| {
                span.clone().step_by(LONGEST_SPAN).map(|start| start..span.end.min(start + LONGEST_SPAN))
            });
            let durations = format!("{{{}}}", Vec::from_iter(short_spans.map(|span| block(&span))).join(","));
            insert(db, "INSERT INTO blocks VALUES (?, 'pass', ?)", params![batch, durations]);
        }
        for test in failed {
            let sql = "INSERT INTO failures (hash, signature_id, error_type, message, trace)
                       VALUES (?, 1, 'ConnectionRefusedError', 'refused', '')";
            let failure = insert(db, sql, params![(batch << 32) + *test as i64]);
            insert(db, "INSERT INTO attempts VALUES (?, ?, 1, 'fail', 99, ?)", params![batch, test + 1, failure]);
        }
    }
}

/// As in `src/store/spans.rs`.
const LONGEST_SPAN: usize = 256;

/// As in `src/store/spans.rs`.
fn encode(spans: &[Range<usize>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut end = 0;
    for span in spans {
        for mut number in [span.start - end, span.len()] {
            while number >= 0x80 {
                bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            bytes.push(number as u8);
        }
        end = span.end;
    }
    bytes
}

fn insert(db: &Connection, sql: &str, values: impl rusqlite::Params) -> i64 {
    db.prepare_cached(sql).unwrap().insert(values).unwrap()
}
