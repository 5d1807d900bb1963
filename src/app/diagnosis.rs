//! Keeping and reading diagnoses.

use anyhow::Result;

use super::Desk;
use super::stored_command::{LocalPaths, mask_command};
use crate::failure::MASK;
use crate::ingest::masked_value;
use crate::model::{Conditions, Culprit, Diagnosis, Runner};

impl Desk {
    /// Returns the newest diagnosis in which the test failed, or else the newest of all. A search that comes up empty
    /// disproves nothing.
    pub fn diagnosis(&self, test_id: &str) -> Result<Option<Diagnosis>> {
        let of_test = self.store.diagnoses()?.into_iter().filter(|diagnosis| diagnosis.test_id == test_id);
        let mut diagnosis = of_test.max_by_key(|diagnosis| diagnosis.findings.reproduction.is_some());
        if let Some(reproduction) = diagnosis.as_mut().and_then(|diagnosis| diagnosis.findings.reproduction.as_mut()) {
            let paths = LocalPaths::new(&self.settings.root);
            rewrite_words(&mut reproduction.conditions, |word| paths.restore(word));
        }
        Ok(diagnosis)
    }

    /// Stores a diagnosis without this machine's paths and without credentials. A command that held a credential has to
    /// be given again before it can be run.
    pub fn record_diagnosis(&self, diagnosis: &Diagnosis, runner: Option<Runner>) -> Result<()> {
        let paths = LocalPaths::new(&self.settings.root);
        let mut diagnosis = diagnosis.clone();
        if let Some(reproduction) = &mut diagnosis.findings.reproduction {
            mask(&mut reproduction.conditions);
            reproduction.repro = mask_command(&paths.hide_in_line(&reproduction.repro));
            self.remember_having_run(&reproduction.conditions);
            rewrite_words(&mut reproduction.conditions, |word| paths.hide_in_word(word));
        }
        if let Culprit::Variable { name, value } = &mut diagnosis.findings.cause {
            *value = paths.hide_in_word(value);
            mask_variable(name, value);
        }
        Ok(self.store.transact(|| self.store.add_diagnosis(&diagnosis, runner))?)
    }
}

/// Rewrites every part of the conditions that can hold a path.
fn rewrite_words(conditions: &mut Conditions, rewrite: impl Fn(&str) -> String) {
    let values = conditions.plan.variables.iter_mut().map(|(_, value)| value);
    for word in conditions.command.iter_mut().chain(values) {
        *word = rewrite(word);
    }
    if let Some(report) = &mut conditions.report {
        *report = rewrite(&report.to_string_lossy()).into();
    }
}

/// Masks the credentials that only a neighbouring word or a variable's name gives away. The store masks each text by
/// itself, and would miss those.
fn mask(conditions: &mut Conditions) {
    for (name, value) in &mut conditions.plan.variables {
        mask_variable(name, value);
    }
    let mut previous = String::new();
    for word in &mut conditions.command {
        let apart = format!("{} {}", mask_command(&previous), mask_command(word));
        let is_secret = mask_command(&format!("{previous} {word}")) != apart;
        previous = word.clone();
        *word = if is_secret { MASK.to_owned() } else { mask_command(word) };
    }
}

fn mask_variable(name: &str, value: &mut String) {
    *value = masked_value(name, value).unwrap_or_default();
}
