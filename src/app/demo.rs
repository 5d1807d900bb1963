//! The built-in demo. It goes through the same ingest as anyone's files.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Desk, FlagOptions, Home, LabelImportOptions, Settings};
use crate::ingest::{Placement, Progress, Source};
use crate::model::{Fix, Step, Timestamp, TriageAction};

const RUNS: &[u8] = include_bytes!("../../demo-data/ci-runs.tar.gz");
const LABELS: &[u8] = include_bytes!("../../demo-data/labels.csv");
const FLAGS: &[u8] = include_bytes!("../../demo-data/vendor-flags.csv");
pub const CODEOWNERS: &str = include_str!("../../demo-data/owners.txt");
const VENDOR: &str = "acme-flakes";
const LABELS_BY: &str = "the demo's generator";
/// The day on which the demo ends.
const LABELS_AT: Timestamp = Timestamp(1_797_552_000_000);
/// The day on which the demo begins.
const PILOT_SINCE: Timestamp = Timestamp(1_790_553_600_000);
/// The Monday of the demo's last week.
const TRIAGED_AT: Timestamp = Timestamp(1_797_206_400_000);

impl Desk {
    /// Opens the demo in memory, or in `file` if one is given. A file that holds a real history is refused.
    pub fn demo(file: Option<&Path>, settings: Settings) -> Result<Self> {
        // The project around the current folder has nothing to do with the demo's.
        let settings =
            Settings { author: settings.author, window: settings.window, root: settings.root, ..Settings::default() };
        let demo_in_memory = || Self::in_memory(Home::Demo, settings.clone())?.filled_with_demo();
        let Some(file) = file else { return demo_in_memory() };
        let desk = Self::create(file, settings.clone())?;
        let stored = desk.history()?;
        if stored.tests.is_empty() {
            return desk.filled_with_demo();
        }
        let demo = demo_in_memory()?.history()?;
        let is_demo = !stored.runs.is_empty() && stored.runs.iter().all(|run| demo.runs.contains(run));
        ensure!(is_demo, "{} holds a real history, and was left untouched; give the demo a new file", file.display());
        Ok(desk)
    }

    fn filled_with_demo(mut self) -> Result<Self> {
        self.ingest(&[Source::memory("demo", RUNS)], &Placement::default(), &Progress::default())?;
        // The labels and steps bear the demo's own author and dates, so those stand in for the user's meanwhile.
        let author = std::mem::replace(&mut self.settings.author, LABELS_BY.to_owned());
        let now = std::mem::replace(&mut self.now, || LABELS_AT);
        self.import_labels(LABELS, LabelImportOptions::default())?;
        self.record(VENDOR, Step::Start, PILOT_SINCE, Some(self.settings.pilot.clone()))?;
        self.now = || TRIAGED_AT;
        self.triage_demo()?;
        self.settings.author = author;
        self.now = now;
        self.import_flags(VENDOR, FLAGS, FlagOptions::default())?;
        Ok(self)
    }

    /// Gives the demo some triage: one problem is in someone's hands, and another was thought to be fixed.
    fn triage_demo(&self) -> Result<()> {
        let history = self.store.history()?;
        let ids = history.tests.iter().map(|test| test.id.clone());
        let inventory: Vec<String> = ids.filter(|id| id.starts_with("com.shop.InventoryEventsTest::")).collect();
        let note = TriageAction::Note("The broker starts late; wait for it once, before the class.".to_owned());
        self.record_triage(&inventory, &[TriageAction::Assign(Some("@stock".to_owned())), note])?;

        let note = TriageAction::Note("Waits for the port before it reconnects.".to_owned());
        let reconnect = "tests/ws/test_socket.py::test_reconnect".to_owned();
        self.record_triage(&[reconnect], &[note, TriageAction::Fix(Fix::default())])?;
        Ok(())
    }
}
