//! Reading and editing the allowlist.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use indexmap::IndexSet;

use super::text_file::{self, read_or_empty};
use super::{Desk, Home, find_test};
use crate::model::text::one_line;
use crate::model::{Spellings, Test, Timestamp};
use crate::quarantine::{
    Allowlist, Entry, Functions, Listed, NEEDS_REFERENCE, Quarantine, fitting, function_of, is_reference,
};

const USUAL_PLACE: &str = ".github/flake-allowlist.yml";

/// A change to the allowlist, which can be undone.
pub struct Edit {
    /// The ids of the entries that the change concerns.
    pub ids: Vec<String>,
    before: String,
    after: String,
}

/// What a new or renewed entry says, apart from its id.
pub struct Terms<'a> {
    pub tracking: &'a str,
    pub expires: Timestamp,
    /// Where this is empty, an entry that is renewed keeps its old note.
    pub note: &'a str,
    /// The text that a failure must match. An empty text covers every failure, and with `None` an entry that is renewed
    /// keeps its old text.
    pub matching: Option<&'a str>,
    pub all_parameters: bool,
}

impl Desk {
    pub fn allowlist_path(&self) -> PathBuf {
        self.settings.root.join(self.settings.allowlist.as_deref().unwrap_or(USUAL_PLACE.as_ref()))
    }

    /// Returns a value that changes whenever the allowlist's file does.
    pub fn allowlist_revision(&self) -> Option<SystemTime> {
        self.allowlist_path().metadata().ok()?.modified().ok()
    }

    fn allowlist(&self) -> Result<Allowlist> {
        let text = match self.home {
            Home::Demo => self.demo_allowlist.borrow().clone(),
            _ => read_or_empty(&self.allowlist_path())?,
        };
        self.parse_allowlist(text)
    }

    fn parse_allowlist(&self, text: String) -> Result<Allowlist> {
        Allowlist::parse(text).with_context(|| self.allowlist_path().display().to_string())
    }

    pub fn quarantine(&self, tests: &[Test]) -> Result<Quarantine> {
        Ok(Quarantine::new(&self.allowlist()?, tests, (self.now)()))
    }

    /// Every test that was ever stored, with no attempts.
    pub fn tests(&self) -> Result<Vec<Test>> {
        Ok(self.store.tests()?)
    }

    /// Adds tests to the allowlist, and renews the entry of any that is in it already. A test that the history does not
    /// know is listed as it is written.
    pub fn add_to_quarantine(&self, parts: &[String], terms: &Terms) -> Result<Edit> {
        let tests = self.tests()?;
        let today = (self.now)().midnight();
        let template = terms.entry(today)?;
        let ids = full_ids(parts, &tests, terms.all_parameters)?;

        let (before, after) = self.edit_allowlist(|old| {
            let quarantine = Quarantine::new(old, &tests, today);
            let new = terms
                .apply(old, &quarantine, &ids, &template)
                .with_context(|| self.allowlist_path().display().to_string())?;
            Ok(new.text)
        })?;
        Ok(Edit { ids, before, after })
    }

    /// Removes the entries that `parts` name, directly or by a test. A test is also released from an entry that covers
    /// all of its parameters.
    pub fn remove_from_quarantine(&self, parts: &[String]) -> Result<Edit> {
        let tests = self.tests()?;
        let mut ids = IndexSet::new();
        let (before, after) = self.edit_allowlist(|old| {
            let quarantine = Quarantine::new(old, &tests, (self.now)());
            let gone = positions_named(parts, &quarantine, &tests)?;
            ids = gone.iter().map(|&position| quarantine.listed[position].id.clone()).collect();
            let new = old.without(&gone).with_context(|| self.allowlist_path().display().to_string())?;
            Ok(new.text)
        })?;
        Ok(Edit { ids: ids.into_iter().collect(), before, after })
    }

    pub fn undo_edit(&self, edit: &Edit) -> Result<()> {
        let undo = |old: &Allowlist| {
            ensure!(old.text == edit.after, "the allowlist has been changed since, so this cannot be undone");
            Ok(edit.before.clone())
        };
        self.edit_allowlist(undo).map(drop)
    }

    /// Saves the text that `change` makes of the allowlist. Returns the texts before and after.
    fn edit_allowlist(&self, mut change: impl FnMut(&Allowlist) -> Result<String>) -> Result<(String, String)> {
        if let Home::Demo = self.home {
            let after = change(&self.allowlist()?)?;
            return Ok((self.demo_allowlist.replace(after.clone()), after));
        }
        text_file::edit(&self.allowlist_path(), |text| change(&self.parse_allowlist(text.to_owned())?))
    }
}

/// The entries that the parts name, by their own ids or those of the tests that they cover.
fn positions_named(parts: &[String], quarantine: &Quarantine, tests: &[Test]) -> Result<Vec<usize>> {
    let ids_of = |listed: &Listed| {
        let covered = listed.tests.iter().map(|test| tests[test.index()].id.clone());
        [listed.id.clone()].into_iter().chain(covered).collect::<Vec<_>>()
    };
    let known: IndexSet<String> = quarantine.listed.iter().flat_map(ids_of).collect();
    let known: Vec<Test> = known.iter().map(|id| Test::named(id)).collect();
    let mut named = IndexSet::new();
    for part in parts {
        match find_test(&known, part) {
            Ok(found) => named.insert(known[found.index()].id.as_str()),
            Err(several) if known.iter().any(|test| test.id.contains(part)) => return Err(several),
            Err(_) => bail!("no entry fits `{part}`; `flakedesk quarantine list` shows them"),
        };
    }
    Ok(positions(quarantine, |listed| ids_of(listed).iter().any(|id| named.contains(id.as_str()))))
}

impl Terms<'_> {
    /// An entry on these terms, with no id yet.
    fn entry(&self, today: Timestamp) -> Result<Entry> {
        let clean = |text: &str| one_line(text.trim()).into_owned();
        let entry = Entry {
            id: String::new(),
            all_parameters: self.all_parameters,
            matching: self.matching.map(clean).filter(|text| !text.is_empty()),
            misspelt_key: None,
            tracking: clean(self.tracking),
            expires: self.expires.date(),
            note: clean(self.note),
            since: Some(today),
            line: 0,
        };
        ensure!(is_reference(&entry.tracking), NEEDS_REFERENCE);
        ensure!(self.expires >= today, "{} has passed; choose a later expiry", self.expires.date());
        ensure!(entry.last_day() == Ok(self.expires.midnight()), "that expiry is too far away; choose a few weeks");
        Ok(entry)
    }

    /// Lists the ids on these terms. An id that is listed already has its first entry renewed, and any others removed.
    fn apply(&self, old: &Allowlist, quarantine: &Quarantine, ids: &[String], template: &Entry) -> Result<Allowlist> {
        let by_id = positions_by_id(quarantine, self.all_parameters);
        let mut added = Vec::new();
        let mut renewals = BTreeMap::new();
        let mut repeats = Vec::new();
        for id in ids {
            match by_id.get(id.as_str()).and_then(|earlier| earlier.split_first()) {
                None => added.push(Entry { id: id.clone(), ..template.clone() }),
                Some((&first, others)) => {
                    renewals.insert(first, self.renewal(&old.entries[first], template));
                    repeats.extend(others);
                }
            }
        }
        let mut new = if renewals.is_empty() { old.clone() } else { old.renewed(&renewals)? };
        repeats.sort_unstable();
        if !repeats.is_empty() {
            new = new.without(&repeats)?;
        }
        Ok(if added.is_empty() { new } else { new.with(&added)? })
    }

    fn renewal(&self, old: &Entry, new: &Entry) -> Entry {
        let note = if new.note.is_empty() { &old.note } else { &new.note };
        let matching = if self.matching.is_some() { &new.matching } else { &old.matching };
        Entry { id: old.id.clone(), note: note.clone(), matching: matching.clone(), ..new.clone() }
    }
}

/// Finds the id to list for each part of an id that the user typed, without repeats.
fn full_ids(parts: &[String], tests: &[Test], all_parameters: bool) -> Result<Vec<String>> {
    let spellings = Spellings::new(tests);
    let functions = all_parameters.then(|| Functions::new(tests));
    let mut ids = IndexSet::new();
    for part in parts {
        let part = one_line(part.trim());
        ensure!(!part.is_empty(), "name a test");
        let lower = part.to_lowercase();
        let is_unknown = || !tests.iter().flat_map(Test::ids).any(|id| id.to_lowercase().contains(&lower));
        let function = || {
            let named = &functions.as_ref()?.named;
            Some(&named[find_test(named, &part).ok()?.index()])
        };
        let unknown = Test::named(&part);
        let test = match fitting(&part, tests, &spellings)[..] {
            [only] => &tests[only.index()],
            [] if is_unknown() => &unknown,
            _ => match function() {
                Some(function) => function,
                None => &tests[find_test(tests, &part)?.index()],
            },
        };
        let id = if all_parameters { function_of(test) } else { &test.id };
        ids.insert(id.to_owned());
    }
    Ok(ids.into_iter().collect())
}

/// The positions of the entries that are, or are not, for all parameters. Each is found by its id as written and in full.
fn positions_by_id(quarantine: &Quarantine, all_parameters: bool) -> HashMap<&str, Vec<usize>> {
    let mut by_id: HashMap<&str, Vec<usize>> = HashMap::default();
    for position in positions(quarantine, |listed| listed.entry.all_parameters == all_parameters) {
        let Listed { id, entry, .. } = &quarantine.listed[position];
        by_id.entry(id).or_default().push(position);
        if entry.id != *id {
            by_id.entry(&entry.id).or_default().push(position);
        }
    }
    by_id
}

fn positions(quarantine: &Quarantine, is_wanted: impl Fn(&Listed) -> bool) -> Vec<usize> {
    (0..quarantine.listed.len()).filter(|&position| is_wanted(&quarantine.listed[position])).collect()
}
