//! `gate`.

use anyhow::Result;

use super::{Exit, Session};
use crate::analysis::{Frame, Scope, assess};
use crate::report::gate;

impl Session {
    pub(super) fn replay(&mut self) -> Result<Exit> {
        let (history, branch) = (self.open()?.history()?, self.settings.default_branch.as_deref());
        let frame = Frame::new(&history, &Scope { window: self.settings.window, ..Scope::default() }, branch);
        let failures = assess(&history, branch, |run| frame.in_window(run));
        if self.wants_json()? {
            self.out.json(gate::json(&history, &failures))?;
        } else {
            self.out.listing(&gate::listing(&history, &failures))?;
            self.out.line(gate::summary(&failures))?;
        }
        Ok(Exit::Done)
    }
}
