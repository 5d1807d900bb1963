//! Tells apart the tests of one report that have the same name.

use crate::ingest::TestKey;
use crate::ingest::recorder::Recorder;

/// Gives each test a key of its own. `place_of` takes a position in `tests`, and says where that test is in the source.
///
/// Namesakes are numbered by that place, so that shuffling does not swap them. Those with equal places keep the order
/// of the report.
pub fn number_namesakes<P: Ord>(tests: &mut [TestKey], place_of: impl Fn(usize) -> P, out: &mut Recorder) {
    let mut positions = Vec::from_iter(0..tests.len());
    positions.sort_by_key(|&position| place_of(position));
    for position in positions {
        tests[position] = out.namesake(tests[position]);
    }
}
