//! Labels and other tools' flags: people's work. A label is never changed or deleted.

use rusqlite::params;

use super::{Result, Store};
use crate::model::{Flag, Label, Occasion, Timestamp};

/// A label's key in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelKey(i64);

/// This SQL expression gives the id that the test of a row's `test_id` has now, after any rename.
pub(super) const CURRENT_NAME: &str = "(SELECT carrier.name FROM tests AS former
    JOIN tests AS carrier ON carrier.id = coalesce(former.alias_of, former.id) WHERE former.id = test_id)";

impl Store {
    /// Every label that was not withdrawn, oldest first. The order is the same in every copy of a history.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let sql = format!(
            "SELECT {CURRENT_NAME}, judgement, note, author, made_at, source, blind, imported, run_name, variant, settles
             FROM labels WHERE withdrawn_at IS NULL
             ORDER BY made_at, settles, author, judgement, note, source, blind, 1, run_name, variant"
        );
        self.rows(&sql, [], |row| {
            let run_id: Option<String> = row.get(8)?;
            let variant = row.get(9)?;
            Ok(Label {
                test_id: row.get(0)?,
                failure: run_id.map(|run_id| Occasion { run_id, variant }),
                judgement: row.get(1)?,
                note: row.get(2)?,
                author: row.get(3)?,
                made_at: row.get(4)?,
                source: row.get(5)?,
                blind: row.get(6)?,
                imported: row.get(7)?,
                settles: row.get(10)?,
            })
        })
    }

    /// The label replaces its author's last, so it is dated after that one even if the clock or a file says otherwise.
    pub fn add_label(&self, label: &Label) -> Result<LabelKey> {
        let sql =
            "INSERT INTO labels (test_id, judgement, note, author, made_at, source, blind, imported, run_name, variant, settles)
            VALUES ((SELECT id FROM tests WHERE name = ?1), ?2, ?3, ?4, (
                SELECT coalesce(max(made_at) + 1, ?5) FROM labels
                WHERE test_id = (SELECT id FROM tests WHERE name = ?1) AND author = ?4 AND made_at >= ?5
                    AND run_name IS ?9 AND variant IS ?10
            ), ?6, ?7, ?8, ?9, ?10, ?11)";
        let Label { test_id, judgement, note, author, made_at, source, blind, imported, failure, settles } = label;
        let run = failure.as_ref().map(|occasion| &occasion.run_id);
        let variant = failure.as_ref().map(|occasion| &occasion.variant);
        self.insert(
            sql,
            params![test_id, judgement, note, author, made_at, source, blind, imported, run, variant, settles],
        )
        .map(LabelKey)
    }

    /// Puts the label before it back in force. The withdrawn one stays on record.
    pub fn withdraw_label(&self, label: LabelKey, at: Timestamp) -> Result<()> {
        self.execute("UPDATE labels SET withdrawn_at = ? WHERE id = ?", params![at, label.0]).map(drop)
    }

    /// Lists the flags that were not withdrawn, oldest first.
    pub fn flags(&self) -> Result<Vec<Flag>> {
        let sql = format!(
            "SELECT detector, {CURRENT_NAME}, raised, score, flagged_at, imported_at FROM flags
             WHERE withdrawn_at IS NULL
             ORDER BY flagged_at, imported_at, raised DESC, score, 1, 2"
        );
        self.rows(&sql, [], |row| {
            Ok(Flag {
                detector: row.get(0)?,
                test_id: row.get(1)?,
                raised: row.get(2)?,
                score: row.get(3)?,
                flagged_at: row.get(4)?,
                imported_at: row.get(5)?,
            })
        })
    }

    pub fn add_flag(&self, flag: &Flag) -> Result<()> {
        let sql = "INSERT INTO flags (detector, test_id, raised, score, flagged_at, imported_at)
            VALUES (?, (SELECT id FROM tests WHERE name = ?), ?, ?, ?, ?)";
        self.execute(
            sql,
            params![flag.detector, flag.test_id, flag.raised, flag.score, flag.flagged_at, flag.imported_at],
        )
        .map(drop)
    }

    /// Withdraws all flags of a detector. They stay on record, so that their withdrawal can reach other copies of the
    /// history.
    pub fn withdraw_flags(&self, detector: &str, at: Timestamp) -> Result<()> {
        let sql = "UPDATE flags SET withdrawn_at = ? WHERE detector = ? AND withdrawn_at IS NULL";
        self.execute(sql, params![at, detector]).map(drop)
    }
}
