//! Reading and editing the allowlist.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::settings_file::{read_or_empty, replace};
use super::{Desk, Home, find_test};
use crate::model::text::one_line;
use crate::model::{Spellings, Test, Timestamp};
use crate::quarantine::{Allowlist, Defect, Entry, Quarantine, fitting, is_reference};

const USUAL_PLACE: &str = ".github/flake-allowlist.yml";

/// A change to the allowlist, which can be undone.
pub struct Edit {
    pub id: String,
    before: String,
    after: String,
}

impl Desk {
    pub fn allowlist_path(&self) -> PathBuf {
        self.settings.root.join(self.settings.allowlist.as_deref().unwrap_or(USUAL_PLACE.as_ref()))
    }

    fn allowlist(&self) -> Result<Allowlist> {
        let text = match self.home {
            Home::Demo => self.demo_allowlist.borrow().clone(),
            _ => read_or_empty(&self.allowlist_path())?,
        };
        Allowlist::parse(text).with_context(|| self.allowlist_path().display().to_string())
    }

    pub fn quarantine(&self, tests: &[Test]) -> Result<Quarantine> {
        Ok(Quarantine::new(&self.allowlist()?, tests, (self.now)()))
    }

    /// Every test that was ever stored, with no attempts.
    pub fn tests(&self) -> Result<Vec<Test>> {
        Ok(self.store.tests()?)
    }

    /// A test that the history does not know is listed as it is written. An entry that it has is renewed.
    pub fn add_to_quarantine(&self, part: &str, tracking: &str, expires: Timestamp, note: &str) -> Result<Edit> {
        let (tests, old, today) = (self.tests()?, self.allowlist()?, (self.now)().midnight());
        let [part, tracking, note] = [part, tracking, note].map(|text| one_line(text.trim()).into_owned());
        ensure!(!part.is_empty(), "name a test");
        ensure!(
            is_reference(&tracking),
            "every entry needs a tracking reference, such as the issue in which the flake gets fixed"
        );
        ensure!(expires >= today, "{} has passed; choose a later expiry", expires.date());

        let is_unknown =
            !tests.iter().any(|test| test.ids().any(|id| id.to_lowercase().contains(&part.to_lowercase())));
        let id = match fitting(&part, &tests, &Spellings::new(&tests))[..] {
            [only] => tests[only.index()].id.clone(),
            [] if is_unknown => part,
            _ => tests[find_test(&tests, &part)?.index()].id.clone(),
        };
        let earlier = positions_of(&Quarantine::new(&old, &tests, today), &tests, &id);
        let entry = Entry { id: id.clone(), tracking, expires: expires.date(), note, since: Some(today), line: 0 };
        ensure!(entry.last_day() == Ok(expires.midnight()), "that expiry is too far away; choose a few weeks");
        let new = match earlier.split_first() {
            None => old.with(entry),
            Some((&first, repeats)) => {
                let Entry { id, note, .. } = old.entries[first].clone();
                let entry = Entry { id, note: if entry.note.is_empty() { note } else { entry.note }, ..entry };
                old.without(repeats).and_then(|kept| kept.renewed(first, &entry))
            }
        };
        let new = new.with_context(|| self.allowlist_path().display().to_string())?;
        self.save_allowlist(Edit { id, before: old.text, after: new.text })
    }

    pub fn remove_from_quarantine(&self, part: &str) -> Result<Edit> {
        let (tests, old) = (self.tests()?, self.allowlist()?);
        let quarantine = Quarantine::new(&old, &tests, (self.now)());
        let distinct = quarantine.listed.iter().filter(|listed| !matches!(listed.defect, Some(Defect::Duplicate(_))));
        let listed: Vec<Test> = distinct.map(|listed| Test::named(listed.id(&tests))).collect();
        let id = match find_test(&listed, part) {
            Ok(found) => listed[found.index()].id.clone(),
            Err(several) if listed.iter().any(|test| test.id.contains(part)) => return Err(several),
            Err(_) => bail!("no entry fits `{part}`; `flakedesk quarantine list` shows them"),
        };
        let new = old
            .without(&positions_of(&quarantine, &tests, &id))
            .with_context(|| self.allowlist_path().display().to_string())?;
        self.save_allowlist(Edit { id, before: old.text, after: new.text })
    }

    pub fn undo_edit(&self, Edit { id, before, after }: &Edit) -> Result<()> {
        ensure!(self.allowlist()?.text == *after, "the allowlist has been changed since, so this cannot be undone");
        self.save_allowlist(Edit { id: id.clone(), before: after.clone(), after: before.clone() }).map(drop)
    }

    fn save_allowlist(&self, edit: Edit) -> Result<Edit> {
        match self.home {
            Home::Demo => self.demo_allowlist.borrow_mut().clone_from(&edit.after),
            _ => replace(&self.allowlist_path(), &edit.after)?,
        }
        Ok(edit)
    }
}

fn positions_of(quarantine: &Quarantine, tests: &[Test], id: &str) -> Vec<usize> {
    let is_its = |&at: &usize| quarantine.listed[at].entry.id == id || quarantine.listed[at].id(tests) == id;
    (0..quarantine.listed.len()).filter(is_its).collect()
}
