//! When this person last looked at a history. It is kept in their own folder, because histories are shared.

use std::path::PathBuf;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::text_file::edit;
use super::{Desk, Home, variable};
use crate::analysis::{Analysis, News, Scope, Triage};
use crate::model::{History, Period, Timestamp};

/// Someone who has never looked is taken to have been away for this long.
const USUAL_ABSENCE: Period = Period::WEEK;
/// The name of the file in which the last look is kept.
const LAST_LOOK: &str = "looked";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastLook {
    pub at: Timestamp,
    /// The start of the newest run that they saw. Runs reach a history late, so the clock would miss some.
    pub newest_run: Timestamp,
}

/// The runs after this moment are news. For someone who has never looked, that is the history's last week.
fn start_of_news(look: Option<LastLook>, history: &History) -> Option<Timestamp> {
    let newest = history.newest()?;
    Some(look.map_or(newest - USUAL_ABSENCE, |look| look.newest_run))
}

/// What has happened since a look.
pub fn news_since(look: Option<LastLook>, analysis: &Analysis, triage: &Triage) -> News {
    let Some(start) = start_of_news(look, &analysis.history) else { return News::default() };
    News { since: Some(look.map_or(start, |look| look.at)), ..analysis.news(triage, start) }
}

/// Brings an analysis from [`Desk::analyse_after`] up to a later state of its history.
pub fn analyse_again(earlier: &Analysis, look: Option<LastLook>, history: Arc<History>) -> Analysis {
    let since = start_of_news(look, &history);
    earlier.updated(history, since)
}

/// Where the system keeps what a program remembers for one person.
pub(super) fn state_folder() -> Option<PathBuf> {
    let named = ["XDG_STATE_HOME", "LOCALAPPDATA"].into_iter().find_map(variable).map(PathBuf::from);
    let folder = named.or_else(|| Some(PathBuf::from(variable("HOME")?).join(".local/state")))?;
    Some(folder.join("flakedesk"))
}

impl Desk {
    /// As [`Self::analyse`], and quicker for someone who will ask for the [`news_since`] this look.
    pub fn analyse_after(&self, look: Option<LastLook>, history: Arc<History>, scope: Scope) -> Analysis {
        let since = start_of_news(look, &history);
        Analysis::expecting_news(history, scope, self.settings.rules(), since)
    }

    /// Where this person keeps one kind of thing about this history.
    /// `None` for reports in memory and for the demo, which leave no trace.
    pub(super) fn own_file(&self, kind: &str) -> Option<PathBuf> {
        let Home::File(history) = &self.home else { return None };
        let name = xxh3_64(history.canonicalize().ok()?.as_os_str().as_encoded_bytes());
        Some(self.settings.state_folder.as_ref()?.join(format!("{kind}-{name:016x}")))
    }

    pub fn last_look(&self) -> Option<LastLook> {
        let text = std::fs::read_to_string(self.own_file(LAST_LOOK)?).ok()?;
        let (at, newest_run) = text.trim().split_once(' ')?;
        Some(LastLook { at: at.parse().ok()?, newest_run: newest_run.parse().ok()? })
    }

    /// A folder that cannot be written only makes the next visit repeat this one's news, so that is no error.
    pub fn remember_look(&self, history: &History) {
        if let Some((file, newest_run)) = self.own_file(LAST_LOOK).zip(history.newest()) {
            edit(&file, |_| Ok(format!("{} {newest_run}\n", (self.now)()))).ok();
        }
    }
}
