//! The runs of a search, kept in this person's own folder while it is unfinished.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::app::text_file::edit;
use crate::git;
use crate::model::Conditions;
use crate::why::{Observation, Setup};

/// Files of these kinds decide how tests go, and no run writes them. In a checkout, git shows changes to the others.
const CODE_EXTENSIONS: [&str; 16] =
    ["py", "go", "rs", "js", "jsx", "mjs", "cjs", "ts", "tsx", "java", "kt", "sh", "toml", "ini", "cfg", "mod"];
const GENERATED_FOLDERS: [&str; 3] = ["node_modules", "target", "site-packages"];

pub struct Journal {
    file: Option<PathBuf>,
    root: PathBuf,
    contents: Contents,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// The fingerprint of the code that ran. Runs of other code say nothing about the present one.
    fingerprint: u64,
    test_id: Option<String>,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Only a hash of the setup is kept, because a plan's variables may hold credentials.
    setup: u64,
    observation: Observation,
    #[serde(skip)]
    is_taken: bool,
}

fn hash(setup: &Setup) -> u64 {
    xxh3_64(json!([setup.plan, setup.is_stressed]).to_string().as_bytes())
}

/// Returns a number that changes whenever the project's code does.
fn code_fingerprint(root: &Path) -> u64 {
    let mut hasher = Xxh3::new();
    for arguments in [["rev-parse", "HEAD"], ["diff", "HEAD"]] {
        // Outside a checkout git fails, and the times of the files below are all there is to go by.
        hasher.update(git::output(root, &arguments).unwrap_or_default().as_bytes());
    }
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !GENERATED_FOLDERS.contains(&&*name)
    };
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_source).flatten() {
        if entry.path().extension().is_some_and(|extension| CODE_EXTENSIONS.iter().any(|known| *known == extension)) {
            let changed = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
            hasher.update(format!("{:?} {changed:?}", entry.path()).as_bytes());
        }
    }
    hasher.digest()
}

impl Journal {
    pub fn new(state_folder: Option<&Path>, root: &Path, test_name: &str, conditions: &Conditions) -> Self {
        let name = xxh3_64(format!("{root:?} {test_name:?} {conditions:?}").as_bytes());
        let file = state_folder.map(|folder| folder.join(format!("why-{name:016x}")));
        Self { file, root: root.to_owned(), contents: Contents::default() }
    }

    /// Takes up the same search where it was left, unless the code has changed. Returns how many runs it had.
    pub fn resume(&mut self) -> usize {
        let read = |file| serde_json::from_slice::<Contents>(&std::fs::read(file).ok()?).ok();
        let saved = self.file.as_ref().and_then(read);
        self.contents =
            saved.filter(|contents| contents.fingerprint == code_fingerprint(&self.root)).unwrap_or_default();
        self.runs()
    }

    pub fn runs(&self) -> usize {
        self.contents.entries.len()
    }

    pub fn test_id(&self) -> Option<&str> {
        self.contents.test_id.as_deref()
    }

    pub fn set_test_id(&mut self, test_id: &str) {
        self.contents.test_id = Some(test_id.to_owned());
    }

    pub fn add(&mut self, setup: &Setup, observation: Observation) {
        self.contents.entries.push(Entry { setup: hash(setup), observation, is_taken: false });
    }

    /// Hands out the first run with this setup that the search has not had yet.
    pub fn take(&mut self, setup: &Setup) -> Option<Observation> {
        let setup = hash(setup);
        let entry = self.contents.entries.iter_mut().find(|entry| entry.setup == setup && !entry.is_taken)?;
        entry.is_taken = true;
        Some(entry.observation.clone())
    }

    pub fn save(&mut self) -> Result<()> {
        self.contents.fingerprint = code_fingerprint(&self.root);
        if let Some(file) = &self.file {
            edit(file, |_| Ok(serde_json::to_string(&self.contents)?))?;
        }
        Ok(())
    }

    pub fn discard(&self) {
        if let Some(file) = &self.file {
            // Most searches are never saved, so a missing file is no error.
            std::fs::remove_file(file).ok();
        }
    }
}
