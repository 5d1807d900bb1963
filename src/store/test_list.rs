//! Reads the list of tests, from its pack as far as that goes.

use serde::{Deserialize, Serialize};

use super::{Result, Store, StoreError};
use crate::model::{Runner, Test, seal, unseal};

/// Raise this with any change to [`TestRow`], or to the order of the runners.
const PACK_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct TestRow {
    key: u32,
    id: String,
    file: Option<String>,
    alias_of: Option<u32>,
    /// A position in [`Runner::ALL`].
    runner: Option<u8>,
}

impl Store {
    /// Every test that was ever stored, with no attempts.
    pub fn tests(&self) -> Result<Vec<Test>> {
        let rows = self.read(Self::test_rows)?;
        let mut tests = Vec::<Test>::with_capacity(rows.len());
        let mut aliases = Vec::new();
        for TestRow { key, id, file, alias_of, runner } in rows {
            let runner = runner.and_then(|position| Runner::ALL.get(usize::from(position)).copied());
            match alias_of {
                Some(target) => aliases.push((target, key, id)),
                None => tests.push(Test { key, id, file, runner, ..Test::default() }),
            }
        }
        for (target, key, id) in aliases {
            let index = tests.binary_search_by_key(&target, |test| test.key).map_err(|_| StoreError::Corrupt)?;
            tests[index].former.push((key, id));
        }
        Ok(tests)
    }

    /// Replaces the pack with one that has all the tests. This must be called inside a transaction.
    pub(super) fn pack_tests(&self) -> Result<()> {
        let sealed = seal(&self.test_rows()?, PACK_VERSION).map_err(|error| StoreError::Other(error.to_string()))?;
        self.execute("INSERT OR REPLACE INTO test_packs (id, sealed) VALUES (1, ?)", [sealed]).map(drop)
    }

    fn test_rows(&self) -> Result<Vec<TestRow>> {
        let mut rows: Vec<TestRow> = Vec::new();
        self.each_row("SELECT sealed FROM test_packs", [], |row| {
            rows = unseal(row.get_ref(0)?.as_blob()?, PACK_VERSION).unwrap_or_default();
            Ok(())
        })?;
        // Tests are never deleted, so a new one has a higher key than any that is packed.
        let last_packed = rows.last().map_or(0, |row| row.key);
        let sql = "SELECT id, name, file, alias_of, runner FROM tests WHERE id > ? ORDER BY id";
        self.each_row(sql, [last_packed], |row| {
            let runner = row.get::<_, Option<Runner>>(4)?.map(|runner| runner as u8);
            rows.push(TestRow { key: row.get(0)?, id: row.get(1)?, file: row.get(2)?, alias_of: row.get(3)?, runner });
            Ok(())
        })?;
        Ok(rows)
    }
}
