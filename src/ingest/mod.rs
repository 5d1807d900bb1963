//! Finds reports, reads them, and decides which run each belongs to. No SQL.
//!
//! ```text
//! source -> unpack -> formats -> recorder -> placement -> PlacedRun
//! ```

mod catalog;
mod clean;
mod earlier;
mod entries;
mod entry;
mod fault;
mod fingerprint;
mod formats;
mod identity;
mod input;
mod job;
pub mod lists;
mod number;
mod placement;
mod progress;
mod reader;
mod recorder;
mod renamed;
mod report;
mod respelling;
pub mod sheet;
mod source;
mod spool;
mod unpack;
mod volatile;

use std::sync::{Mutex, PoisonError, mpsc};

use foldhash::HashMap;
use rayon::prelude::*;

pub use self::catalog::{Catalog, ShownRunner, TestKey};
pub use self::clean::{commit, dimension, masked_value, stated};
pub use self::earlier::{EarlierJob, unstored};
pub use self::entry::Entry;
pub use self::fault::{Fault, Problem, limits};
pub use self::fingerprint::{Fingerprint, hash_texts};
pub use self::formats::{Format, producers_table};
pub use self::identity::{SEPARATOR, pytest_id, python_scope, workspace_path};
pub use self::input::read_text;
pub use self::job::{Job, ROUNDING_MS, Receipt, Tries};
pub use self::placement::ci::{CiRun, UncountedJob};
use self::placement::manifest::Manifests;
pub use self::placement::manifest::manifest_text;
pub use self::placement::names::Layout;
pub use self::placement::trigger::{Trigger, UNNAMED_OWNER};
pub use self::placement::{Origin, PlacedRun, Placement, Told, commit_clash};
pub use self::progress::Progress;
use self::reader::Content;
pub use self::reader::Remarks;
use self::recorder::Recorder;
pub use self::report::RunFacts;
pub use self::respelling::{family, respelled, whole_test};
use self::source::File;
pub use self::source::Source;

/// How much input each thread gets between two writes. It bounds memory on a history of any size.
const WAVE_BYTES_PER_THREAD: u64 = 4 << 20;

/// Some runs, ready to be stored together.
pub struct Wave {
    pub runs: Vec<PlacedRun>,
    pub remarks: Remarks,
}

/// Reads on every core while `store` takes the waves in order on this thread.
pub fn read<E>(
    sources: &[Source],
    placement: &Placement,
    catalog: &Catalog,
    progress: &Progress,
    store: impl FnMut(Wave) -> Result<(), E>,
) -> Result<(), E> {
    let (sender, waves) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            Pipeline { placement, catalog, progress, idle: Mutex::default() }
                .run(sources, |wave| sender.send(wave).is_ok())
        });
        waves.into_iter().try_for_each(store)
    })
}

struct Pipeline<'a> {
    placement: &'a Placement,
    catalog: &'a Catalog,
    progress: &'a Progress,
    /// The recorders that no thread is using. They are kept, because their caches serve the next file.
    idle: Mutex<Vec<Recorder<'a>>>,
}

impl Pipeline<'_> {
    fn run(&self, sources: &[Source], mut send: impl FnMut(Wave) -> bool) {
        let mut remarks = Remarks::default();
        let (manifests, files): (Vec<File>, _) =
            source::list(sources, &mut remarks.faults).into_iter().partition(|file| file.location.is_manifest());
        let Content { manifests, remarks: found, .. } = self.read_files(&manifests);
        remarks.absorb(found);

        self.progress.expect(files.iter().map(|file| file.bytes).sum());
        let bundles = self.bundle(files, &manifests);
        let wave_bytes = WAVE_BYTES_PER_THREAD * rayon::current_num_threads() as u64;
        let mut rest = &bundles[..];
        loop {
            let (now, later) = rest.split_at(bundles_in_wave(rest, wave_bytes));
            let results: Vec<_> = now
                .par_iter()
                .with_max_len(1)
                .map(|files| self.read_bundle(files, &manifests, bundles.len() == 1))
                .collect();
            let mut wave = Wave { runs: Vec::new(), remarks: std::mem::take(&mut remarks) };
            for (runs, remarks) in results {
                wave.runs.extend(runs);
                wave.remarks.absorb(remarks);
            }
            rest = later;
            if !send(wave) || rest.is_empty() {
                return;
            }
        }
    }

    /// Groups the files that have to be seen together to be placed.
    fn bundle(&self, files: Vec<File>, manifests: &Manifests) -> Vec<Vec<File>> {
        let keys: Vec<_> = files.par_iter().map(|file| self.placement.bundle_key(&file.location, manifests)).collect();
        let mut bundles = Vec::<Vec<File>>::new();
        let mut by_key = HashMap::default();
        for (file, key) in files.into_iter().zip(keys) {
            let index = *by_key.entry(key).or_insert_with(|| {
                bundles.push(Vec::new());
                bundles.len() - 1
            });
            bundles[index].push(file);
        }
        bundles
    }

    fn read_bundle(&self, files: &[File], manifests: &Manifests, alone: bool) -> (Vec<PlacedRun>, Remarks) {
        let Content { parsed, manifests: archived, mut remarks } = self.read_files(files);
        let runs = self.placement.place(parsed, &[&archived, manifests], alone, self.catalog, &mut remarks.faults);
        (runs, remarks)
    }

    fn read_files(&self, files: &[File]) -> Content {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let read = |file| {
            let spare = idle().pop();
            let mut recorder = spare.unwrap_or_else(|| Recorder::new(self.catalog));
            let content = reader::read(file, &mut recorder, self.progress);
            idle().push(recorder);
            content
        };
        let mut all = Content::default();
        for Content { parsed, manifests, remarks } in files.par_iter().map(read).collect::<Vec<_>>() {
            all.parsed.extend(parsed);
            all.manifests.0.extend(manifests.0);
            all.remarks.absorb(remarks);
        }
        all
    }
}

/// How many of these bundles the next wave takes. The last of them may go over the wave's size.
fn bundles_in_wave(bundles: &[Vec<File>], wave_bytes: u64) -> usize {
    let mut bytes = 0;
    let fills_wave = |bundle: &Vec<File>| {
        bytes += bundle.iter().map(|file| file.bytes).sum::<u64>();
        bytes >= wave_bytes
    };
    bundles.iter().position(fills_wave).map_or(bundles.len(), |last| last + 1)
}
