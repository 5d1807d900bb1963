//! The tests whose verdicts or flags this person has been shown, so that their labels are not called blind.
//! The list is kept in their own folder, because histories are shared.

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::Desk;
use crate::model::{History, TestId};

/// The tests that have been shown. Panes add to the set as they draw, and a worker writes it down.
#[derive(Default)]
pub struct Seen(Mutex<Marks>);

/// Hashes of test ids, which are one to a line in the file.
#[derive(Default)]
struct Marks {
    all: HashSet<u64>,
    unsaved: Vec<u64>,
    /// How much of the file has been read.
    bytes_read: u64,
}

fn mark(history: &History, test: TestId) -> u64 {
    xxh3_64(history[test].id.as_bytes())
}

impl Seen {
    fn marks(&self) -> MutexGuard<'_, Marks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, history: &History, tests: impl IntoIterator<Item = TestId>) {
        let mut marks = self.marks();
        for mark in tests.into_iter().map(|test| mark(history, test)) {
            if marks.all.insert(mark) {
                marks.unsaved.push(mark);
            }
        }
    }

    pub fn has(&self, history: &History, test: TestId) -> bool {
        self.marks().all.contains(&mark(history, test))
    }
}

impl Marks {
    /// Reads the marks that others have added to the file, and appends the unsaved ones. The file only grows, so two
    /// windows lose none of each other's marks.
    fn exchange(&mut self, path: &Path) -> io::Result<()> {
        if self.unsaved.is_empty() && !path.exists() {
            return Ok(());
        }
        path.parent().map(std::fs::create_dir_all).transpose()?;
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
        let mut text = String::new();
        file.seek(SeekFrom::Start(self.bytes_read))?;
        self.bytes_read += file.read_to_string(&mut text)? as u64;
        let written: HashSet<u64> = text.lines().filter_map(|line| u64::from_str_radix(line, 16).ok()).collect();
        self.all.extend(&written);

        let new = self.unsaved.iter().filter(|mark| !written.contains(mark));
        file.write_all(new.map(|mark| format!("{mark:016x}\n")).collect::<String>().as_bytes())?;
        self.unsaved.clear();
        Ok(())
    }
}

impl Desk {
    /// Writes down what has been shown, and takes in what this person saw in other windows.
    /// A folder that cannot be written must not stop anyone's work, so that is no error.
    pub fn remember_seen(&self, seen: &Seen) {
        let person = xxh3_64(self.settings.author.as_bytes());
        if let Some(file) = self.own_file(&format!("seen-{person:016x}")) {
            seen.marks().exchange(&file).ok();
        }
    }
}
