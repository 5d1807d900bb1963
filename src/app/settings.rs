//! Settings: a flag, then the environment, then `flakedesk.toml`, then the default.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::analysis::{AlertRules, CostRules, DetectorRules, Rules};
use crate::model::{Policy, Promotion, Window};
use crate::pilot::Team;

pub const SETTINGS_FILE: &str = "flakedesk.toml";
const HISTORY_FILE: &str = ".flakedesk/history.db";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub default_branch: Option<String>,
    pub window: Window,
    pub detectors: DetectorRules,
    pub cost: CostRules,
    pub pilot: Policy,
    pub labelling: Team,
    pub gate: GateRules,
    /// The promotion of each detector, by its name. `pilot promote` writes these.
    pub promoted: BTreeMap<String, Promotion>,
    pub history: HistorySettings,
    pub sync: SyncSettings,
    pub suites: BTreeMap<String, SuiteSettings>,
    pub alerts: AlertRules,
    /// The path of the allowlist, from the project's folder.
    pub allowlist: Option<PathBuf>,
    /// The project's folder: the nearest that holds the settings file or a checkout.
    #[serde(skip)]
    pub root: PathBuf,
    /// Whose name goes on labels.
    #[serde(skip)]
    pub author: String,
    /// Where this person's own state is kept. With `None`, nothing is.
    #[serde(skip)]
    pub state_folder: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GateRules {
    /// The detectors that may excuse a flake by themselves.
    pub trust: Vec<String>,
    /// Trusted detectors excuse only tests that have flaked in at least this share of their runs.
    pub min_flake_rate: f64,
    /// A feature branch is not blocked by a failure that the default branch already has.
    pub excuse_inherited: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HistorySettings {
    /// Whether to store what failed attempts printed, and a pass to compare that with.
    pub keep_output: bool,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self { keep_output: true }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SyncSettings {
    /// A git remote's name, a URL, or a path from the project's folder.
    pub remote: Option<String>,
    /// Whether to push what tests printed.
    pub share_output: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SuiteKind {
    #[default]
    Command,
    Go,
    Pytest,
}

/// Something to hunt in.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SuiteSettings {
    pub runner: SuiteKind,
    /// The command, Go's packages, or pytest's arguments.
    #[serde(alias = "args")]
    pub command: Vec<String>,
    pub build_flags: Vec<String>,
    pub report: Option<PathBuf>,
    /// The resources that a run needs to itself. Stating them, even as an empty list, says that the suite's runs may
    /// otherwise overlap.
    pub resources: Option<Vec<String>>,
    pub axes: BTreeMap<String, Vec<String>>,
}

/// Reads an environment variable. A blank one counts as not set, since CI sets one so when it has no value for it.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn override_from_environment<T: FromStr<Err: std::fmt::Display>>(setting: &mut T, name: &str) -> Result<()> {
    if let Some(value) = variable(name) {
        *setting =
            value.trim().parse().map_err(|error| anyhow!("the variable {name}={value} cannot be used: {error}"))?;
    }
    Ok(())
}

fn nearest(folder: &Path, name: &str) -> Option<PathBuf> {
    folder.ancestors().map(|folder| folder.join(name)).find(|path| path.exists())
}

impl Settings {
    fn read(path: &Path) -> Result<Self> {
        let text = crate::ingest::read_text(std::fs::File::open(path)?)?;
        Ok(toml::from_str(&text)?)
    }

    /// Loads the settings that apply in a folder, from the nearest file and the environment.
    pub fn load(folder: &Path) -> Result<Self> {
        let file = nearest(folder, SETTINGS_FILE);
        let mut settings: Self = match &file {
            Some(path) => Self::read(path).with_context(|| path.display().to_string())?,
            None => Self::default(),
        };
        let marker = file.or_else(|| nearest(folder, ".git"));
        settings.root = marker.as_deref().and_then(Path::parent).unwrap_or(folder).to_owned();
        settings.author = ["FLAKEDESK_AUTHOR", "USER", "USERNAME"]
            .into_iter()
            .find_map(variable)
            .unwrap_or_else(|| "anonymous".to_owned());
        settings.state_folder = super::last_look::state_folder();
        settings.default_branch = variable("FLAKEDESK_DEFAULT_BRANCH").or(settings.default_branch);
        override_from_environment(&mut settings.window, "FLAKEDESK_WINDOW")?;
        override_from_environment(&mut settings.detectors.flaky_threshold, "FLAKY_THRESHOLD")?;
        override_from_environment(&mut settings.detectors.min_runs, "MIN_RUNS")?;
        override_from_environment(&mut settings.detectors.rerun_weight, "RERUN_WEIGHT")?;
        settings.check()?;
        Ok(settings)
    }

    pub fn check(&self) -> Result<()> {
        /// No real cost is this high, so a higher one is a mistake.
        const HIGHEST_COST: f64 = 1e6;
        const HIGHEST_WEIGHT: f64 = 100.0;
        let detectors = &self.detectors;
        let cost = &self.cost;
        ensure!(
            self.pilot.threshold.is_none(),
            "a threshold is one detector's; set it with `flakedesk pilot threshold`"
        );
        check_policy(&self.pilot)?;
        self.promoted.values().try_for_each(|promotion| check_policy(&promotion.policy))?;
        for (name, value, most) in [
            ("flaky-threshold", detectors.flaky_threshold, 1.0),
            ("decay-threshold", detectors.decay_threshold, 1.0),
            ("flip-threshold", detectors.flip_threshold, 1.0),
            ("rerun-weight", detectors.rerun_weight, HIGHEST_WEIGHT),
            ("waiting-share", cost.waiting_share, 1.0),
            ("red-default-minutes", cost.red_default_minutes, HIGHEST_COST),
            ("red-branch-minutes", cost.red_branch_minutes, HIGHEST_COST),
            ("retry-minutes", cost.retry_minutes, HIGHEST_COST),
            ("min-flake-rate", self.gate.min_flake_rate, 1.0),
            ("flake-rate", self.alerts.flake_rate, 1.0),
            ("overlap", self.labelling.overlap, 1.0),
            ("fix-hours", cost.fix_hours, HIGHEST_COST),
        ] {
            check_range(name, value, most)?;
        }
        Ok(())
    }

    pub fn rules(&self) -> Rules {
        Rules {
            default_branch: self.default_branch.clone(),
            detectors: self.detectors.clone(),
            cost: self.cost.clone(),
            alerts: self.alerts.clone(),
        }
    }
}

fn check_range(name: &str, value: f64, most: f64) -> Result<()> {
    ensure!((0.0..=most).contains(&value), "the setting {name} is {value}; choose a value from 0 to {most}");
    Ok(())
}

fn check_policy(policy: &Policy) -> Result<()> {
    ensure!(policy.labelled_flags > 0, "the setting labelled-flags is 0; a decision needs at least 1");
    check_range("promote-precision", policy.promote_precision, 1.0)?;
    check_range("promote-lower-bound", policy.promote_lower_bound, 1.0)?;
    check_range("rollback-precision", policy.rollback_precision, 1.0)?;
    check_range("max-false-positive-rate", policy.max_false_positive_rate.unwrap_or(0.0), 1.0)
}

/// Chooses the history's file: the flag, or else the variable, or else the nearest history at or above `folder`, or
/// else a new one.
pub fn history_path(flag: Option<PathBuf>, folder: &Path) -> PathBuf {
    flag.or_else(|| variable("FLAKEDESK_DB").map(PathBuf::from))
        .or_else(|| nearest(folder, HISTORY_FILE))
        .unwrap_or_else(|| PathBuf::from(HISTORY_FILE))
}
