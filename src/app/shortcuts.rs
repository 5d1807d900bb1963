//! Keeps up what the history stores only to be read quickly.

use anyhow::{Context, Result};

use super::{Desk, Home};
use crate::analysis::renew_checkpoint;
use crate::model::Window;

impl Desk {
    /// Packs the newest rows and moves the checkpoint on, once enough has changed for that to pay.
    ///
    /// Whoever has added or changed runs calls this, so that commands which only read never write.
    pub fn renew_shortcuts(&self) -> Result<()> {
        let renew = || -> Result<()> {
            if !matches!(self.home, Home::File(_)) || !self.store.pack()? {
                return Ok(());
            }
            let window = self.settings.window;
            if let Window::Last(length) = window
                && self.store.age()? > length
                && let Some(sealed) =
                    renew_checkpoint(&self.store.history()?, window, self.settings.default_branch.as_deref())?
            {
                self.store.save_checkpoint(&sealed)?;
            }
            Ok(())
        };
        renew().context("the history has every change, but could not be prepared for quick reading")
    }
}
