//! Looking after the history.

use anyhow::Result;

use super::{Exit, Session};

impl Session {
    /// With no `new`, undoes the alias.
    pub(super) fn alias(&mut self, old: &str, new: Option<&str>) -> Result<Exit> {
        let desk = self.open()?;
        let said = match new {
            Some(new) => desk.alias(old, new).map(|(old, new)| format!("{new} now carries the history of {old}."))?,
            None => format!("{} is a test of its own again.", desk.undo_alias(old)?),
        };
        self.out.line(said)?;
        Ok(Exit::Done)
    }
}
