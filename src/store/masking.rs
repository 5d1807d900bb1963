//! Masks the credentials that format 1 stored, because its rules did not know them.

use rusqlite::params;

use super::{Result, Store};
use crate::failure::mask_secrets;
use crate::model::text::split_ordinal;

/// Ordinals from here on keep masked ids unique, and are beyond any that a reader gives.
const FIRST_SPARE_ORDINAL: u32 = 1_000_000;

impl Store {
    /// Masks the ids of tests. It must run after the old ids have become aliases, because that step needs them as they
    /// were.
    pub(super) fn mask_stored_ids(&self) -> Result<()> {
        for (key, id) in self.test_names()? {
            let masked = mask_secrets(&id);
            if masked == id {
                continue;
            }
            let spare = format!("{} #{}", split_ordinal(&masked).0, FIRST_SPARE_ORDINAL.saturating_add(key));
            let rename =
                |name: &str| self.execute("UPDATE OR IGNORE tests SET name = ? WHERE id = ?", params![name, key]);
            let is_taken = rename(&masked)? == 0;
            if is_taken {
                rename(&spare)?;
            }
        }
        Ok(())
    }

    /// Masks the texts of failures. It must run before they are signed again, so that they get the same signatures as
    /// their next occurrences.
    pub(super) fn mask_stored_failures(&self) -> Result<()> {
        for column in ["error_type", "message", "trace"] {
            let mut changed: Vec<(i64, String)> = Vec::new();
            self.each_row(&format!("SELECT id, {column} FROM failures"), [], |row| {
                let text = row.get_ref(1)?.as_str()?;
                let masked = mask_secrets(text);
                if masked != text {
                    changed.push((row.get(0)?, masked.into_owned()));
                }
                Ok(())
            })?;
            for (key, text) in changed {
                self.execute(&format!("UPDATE failures SET {column} = ? WHERE id = ?"), params![text, key])?;
            }
        }
        Ok(())
    }
}
