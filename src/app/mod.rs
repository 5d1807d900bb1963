//! The use cases: settings, opening a history, and every write. The one door for all front ends.

mod alias;
mod ancestry;
mod bisect;
mod codeowners;
mod consent;
mod default_branch;
mod demo;
mod diagnosis;
mod dossier;
mod excerpt;
mod export;
mod flags;
mod gate;
mod github;
mod hunt;
mod in_common;
mod ingest;
mod inspection;
mod lab;
mod label_import;
mod labels;
mod last_look;
mod later_runs;
mod lookup;
pub mod merge;
mod overview;
mod owners;
mod payoff;
mod pilot;
mod quarantine;
mod quarantine_filter;
mod rerun;
mod review;
mod run;
mod seen;
mod settings;
mod settings_file;
mod shortcuts;
mod source_file;
mod stored_command;
mod sync;
mod test_detail;
mod text_file;
mod trends;
mod triage;
mod upkeep;
mod verify;
mod why;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use self::ancestry::Commit;
pub use self::bisect::{BisectRequest, Bisection};
pub use self::consent::describe_conditions;
pub use self::default_branch::AbsentBranch;
pub use self::dossier::{Dossier, Try};
pub use self::excerpt::Excerpt;
pub use self::export::ExportRow;
pub use self::flags::{FlagImport, FlagOptions};
pub use self::gate::{Judged, Submission};
pub use self::github::{IssueStep, Pull, Pulled, track};
pub use self::hunt::{Hunt, HuntTarget, Hunted};
pub use self::in_common::InCommon;
pub use self::ingest::Ingested;
pub use self::inspection::Inspection;
pub use self::lab::{Lab, Trial, TrialOutcome};
pub use self::label_import::{LabelImport, LabelImportOptions};
pub use self::last_look::{LastLook, analyse_again, news_since};
pub use self::lookup::find_test;
pub use self::overview::Overview;
pub use self::owners::Owners;
pub use self::payoff::{Payoffs, Proposal, on_trial};
pub use self::pilot::{trial_named, trial_to_roll_back};
pub use self::quarantine::{Edit, Terms};
pub use self::quarantine_filter::QuarantineFilter;
pub use self::rerun::RerunOptions;
pub use self::review::{Failed, Group, Mark, Redness, Review};
pub use self::run::{Ran, TestRun};
pub use self::seen::Seen;
pub use self::settings::{Settings, SuiteKind, SuiteSettings, history_path, variable};
pub use self::sync::{Compacted, Obstacle, Publication, Skipped, SyncRequest, Synced, Traffic, Upkeep, sync};
pub use self::test_detail::TestDetail;
pub use self::upkeep::RunSummary;
pub use self::verify::{Baseline, Basis, Proof, VerifyRequest};
pub use self::why::{Answer, Inquiry, InquiryOptions, InquiryProgress};
use crate::analysis::{Analysis, Scope};
use crate::failure::Failure;
use crate::ingest::{Placement, Progress, Source};
use crate::model::{FailureRef, History, Timestamp};
use crate::pilot::Truth;
pub use crate::store::Results;
use crate::store::Store;

/// Where a desk's history lives.
#[derive(Clone)]
pub enum Home {
    File(PathBuf),
    /// The file does not exist yet, and reading does not create it.
    Missing(PathBuf),
    /// Reports under inspection, and the file that they would be saved to.
    Memory {
        sources: Vec<Source>,
        placement: Box<Placement>,
        file: PathBuf,
    },
    Demo,
    /// The history is in memory, for results that are never saved.
    Scratch,
}

pub struct Desk {
    store: Store,
    /// The demo's allowlist, which is in no file.
    demo_allowlist: RefCell<String>,
    /// The one run whose reports the user asked to see, if that is how the desk was opened.
    inspection: Option<Box<Inspection>>,
    /// The checkout's files, listed when a failure's source is first wanted.
    sources: OnceCell<source_file::SourceIndex>,
    pub settings: Settings,
    pub home: Home,
    /// The clock, which tests replace.
    pub now: fn() -> Timestamp,
}

impl Desk {
    fn new(store: Store, home: Home, settings: Settings) -> Self {
        Self {
            store,
            demo_allowlist: RefCell::default(),
            inspection: None,
            sources: OnceCell::new(),
            settings,
            home,
            now: Timestamp::now,
        }
    }

    /// Opens the history if there is one; otherwise the desk is empty.
    pub fn open(path: &Path, settings: Settings) -> Result<Self> {
        if path.exists() {
            Self::create(path, settings)
        } else {
            Self::in_memory(Home::Missing(path.to_owned()), settings)
        }
    }

    /// Opens the history, which is created if there is none.
    pub fn create(path: &Path, settings: Settings) -> Result<Self> {
        let open = || -> Result<Store> {
            anyhow::ensure!(!path.is_dir(), "this is a folder; give --db the name of a file in it");
            if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists()) {
                std::fs::create_dir_all(folder)?;
                if folder.ends_with(".flakedesk") {
                    std::fs::write(folder.join(".gitignore"), "*\n")?;
                }
            }
            Ok(Store::open(path)?)
        };
        let store = open().with_context(|| path.display().to_string())?;
        Ok(Self::new(store, Home::File(path.to_owned()), settings))
    }

    pub fn in_memory(home: Home, settings: Settings) -> Result<Self> {
        Ok(Self::new(Store::in_memory()?, home, settings))
    }

    /// A desk on a copy of this history in memory, where changes reach no file.
    pub fn copy(&self, home: Home) -> Result<Self> {
        Ok(Self::new(self.store.copy()?, home, self.settings.clone()))
    }

    /// Moves reports under inspection into the history on disk, and carries on there.
    pub fn save(&mut self) -> Result<()> {
        if let Home::Memory { sources, placement, file } = &self.home {
            let desk = Self { now: self.now, ..Self::create(file, self.settings.clone())? };
            desk.ingest(sources, placement, &Progress::default())?;
            *self = desk;
        }
        Ok(())
    }

    /// Returns a number that changes whenever another process has written the history, or created it.
    pub fn revision(&mut self) -> Result<Option<i64>> {
        match &self.home {
            Home::Missing(path) if !path.exists() => return Ok(None),
            Home::Missing(path) => *self = Self::create(path, self.settings.clone())?,
            _ => {}
        }
        Ok(Some(self.store.revision()?))
    }

    /// Loads the history. A saved one in which no run has the default branch is refused, because that would hide every
    /// regression.
    pub fn history(&self) -> Result<Arc<History>> {
        self.follow(&mut Results::default())
    }

    /// Like [`Self::history`], for a caller that asks again and again. Only the results that are not `known` are read.
    pub fn follow(&self, known: &mut Results) -> Result<Arc<History>> {
        let history = self.store.follow(known)?;
        match (&self.home, AbsentBranch::find(&self.settings, &history)) {
            (Home::File(_), Some(absent)) => Err(absent.into()),
            _ => Ok(Arc::new(history)),
        }
    }

    pub fn analyse(&self, history: Arc<History>, scope: Scope) -> Analysis {
        Analysis::new(history, scope, self.settings.rules())
    }

    pub fn truth(&self, history: &History) -> Result<Truth> {
        Ok(Truth::new(self.store.labels()?, &history.tests_by_id()))
    }

    pub fn failure(&self, history: &History, failure: FailureRef) -> Result<Option<Failure>> {
        Ok(self.store.failure(history, failure)?)
    }
}
