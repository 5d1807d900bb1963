//! Checkpoints in a simulated world, which has the outages, pull requests and re-runs that short scripts lack.

use flakedesk::analysis::checkpoint_at;
use flakedesk::model::{History, RunId};

use super::world::World;
use crate::shortcuts::conclusions;
use crate::support::script::desk_with;

#[test]
fn a_checkpoint_changes_no_conclusion_in_a_simulated_world() {
    let plain = desk_with(World::new(1, 3).table).history().unwrap();
    let mut history = History::clone(&plain);
    let quarters = |count: usize| RunId::new(plain.runs.len() * count / 4);
    for run in [1, 2, 3].map(quarters) {
        history.checkpoint = checkpoint_at(&history, run, None).unwrap();
    }
    assert!(conclusions(history, quarters(3)) == conclusions(History::clone(&plain), quarters(3)));
}
