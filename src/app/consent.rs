//! Which stored conditions may be run without asking. A history can come from anyone who can push.

use super::Desk;
use super::text_file::edit;
use crate::model::text::shell_words;
use crate::model::{Conditions, Culprit, Plan};

/// The name of the file that lists the conditions which this person has run.
const OWN_CONDITIONS: &str = "conditions";
/// None of these can make a runner load or start anything.
const HARMLESS_VARIABLES: [&str; 5] = [Culprit::HASH_SEED, Culprit::TIME_ZONE, "GOMAXPROCS", "LANG", "LC_ALL"];

pub(super) fn is_harmless(plan: &Plan) -> bool {
    plan.variables.iter().all(|(name, _)| HARMLESS_VARIABLES.contains(&name.as_str()))
}

/// Writes out what would be started, for the user to judge. The stored repro is not shown, because it could say one
/// thing while the conditions do another.
pub fn describe_conditions(conditions: &Conditions) -> String {
    let mut parts = Vec::new();
    if !conditions.folder.as_os_str().is_empty() {
        parts.push(format!("cd {} &&", shell_words(&[conditions.folder.to_string_lossy()])));
    }
    parts.extend(conditions.plan.variables.iter().map(|(name, value)| shell_words(&[format!("{name}={value}")])));
    parts.push(shell_words(&conditions.command));
    parts.join(" ")
}

impl Desk {
    /// Notes in this person's own folder that they ran these conditions. If the note cannot be written they are only
    /// asked again, so that is no error.
    pub(super) fn remember_having_run(&self, conditions: &Conditions) {
        if let Some(file) = self.own_file(OWN_CONDITIONS).filter(|_| !self.has_run_before(conditions)) {
            edit(&file, |text| Ok(format!("{text}{}\n", as_line(conditions)))).ok();
        }
    }

    pub(super) fn has_run_before(&self, conditions: &Conditions) -> bool {
        let text = self.own_file(OWN_CONDITIONS).and_then(|file| std::fs::read_to_string(file).ok());
        text.is_some_and(|text| text.lines().any(|noted| noted == as_line(conditions)))
    }
}

/// The description is quoted as JSON, so that it stays on one line whatever it holds.
fn as_line(conditions: &Conditions) -> String {
    serde_json::Value::from(describe_conditions(conditions)).to_string()
}
