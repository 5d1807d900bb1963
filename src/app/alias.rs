//! Carrying a test's history and labels over a rename.

use anyhow::{Result, bail, ensure};
use foldhash::HashSet;

use super::{Desk, find_test};
use crate::model::{Execution, Test};

impl Desk {
    /// Records that the test `old` was renamed to `new`, and returns both ids in full.
    pub fn alias(&self, old: &str, new: &str) -> Result<(String, String)> {
        self.store.transact(|| {
            let history = self.store.history()?;
            let old = find_test(&history.tests, old)?;
            let new = find_test(&history.tests, new)?;
            let old_id = history[old].id.clone();
            let new_id = history[new].id.clone();
            ensure!(old != new, "both names lead to {new_id} already");

            // Joining two tests that ran side by side would turn one's pass into the other's retry.
            let jobs: HashSet<_> = history.executions(old).iter().map(Execution::job).collect();
            if let Some(both) = history.executions(new).iter().find(|execution| jobs.contains(&execution.job())) {
                let run = &history[both.run].run_id;
                bail!(
                    "{old_id} and {new_id} both ran in run {run}, so they are two tests; \
                     check the names with `flakedesk show`"
                );
            }
            self.store.add_alias_step(history[old].key, Some(history[new].key), (self.now)())?;
            Ok((old_id, new_id))
        })
    }

    /// Separates a former id from the test that it was joined to, and returns that id in full.
    pub fn undo_alias(&self, old: &str) -> Result<String> {
        let former = self.store.tests()?.into_iter().flat_map(|test| test.former);
        let former: Vec<Test> = former.map(|(key, id)| Test { key, id, ..Test::default() }).collect();
        ensure!(!former.is_empty(), "no test has an alias");
        let test = &former[find_test(&former, old)?.index()];
        self.store.transact(|| self.store.add_alias_step(test.key, None, (self.now)()))?;
        Ok(test.id.clone())
    }
}
