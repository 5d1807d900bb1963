//! The reports of the reruns that `flakedesk run` leaves in folders beside those of the suite.

use foldhash::HashMap;

use super::candidate::Candidate;
use crate::ingest::TestKey;
use crate::model::{Rerun, Status};

/// How a test ended in the suite.
struct End {
    /// The position of the candidate that holds the test.
    host: usize,
    last_try: i32,
    is_red: bool,
}

/// If the report is that of a rerun, returns the folder of the suite's reports and the kind of rerun.
fn rerun_in(candidate: &Candidate) -> Option<(&[String], Rerun)> {
    let (innermost, above) = candidate.location.folders().split_last()?;
    Some((above, Rerun::of_folder(innermost)?))
}

/// Makes the attempts of reruns the later tries of their tests. Candidates come in the order of their paths.
pub fn join_reruns(candidates: &mut Vec<Candidate>) {
    let reruns = Vec::from_iter(candidates.extract_if(.., |candidate| rerun_in(candidate).is_some()));
    let mut ends_by_job = HashMap::default();
    for rerun in &reruns {
        let Some((folder, kind)) = rerun_in(rerun) else { continue };
        let ends = ends_by_job.entry((folder, rerun.job())).or_insert_with(|| ends_of(candidates, folder, rerun));
        // A selection is seldom exact: a report may also hold skips, parents, and other cases of one function.
        for entry in rerun.report.entries.iter().filter(|entry| entry.status() != Status::Skip) {
            let Some(end) = ends.get_mut(&entry.test).filter(|end| end.is_red || kind == Rerun::BurnIn) else {
                continue;
            };
            end.last_try = end.last_try.saturating_add(1);
            let mut entry = entry.clone();
            entry.renumber(end.last_try);
            entry.set_dimension(Rerun::DIMENSION, &kind.to_string());
            candidates[end.host].report.entries.push(entry);
        }
    }
}

/// Finds how each test ended in the suite that a rerun belongs to.
fn ends_of(candidates: &[Candidate], folder: &[String], rerun: &Candidate) -> HashMap<TestKey, End> {
    let mut ends = HashMap::default();
    for (host, candidate) in candidates.iter().enumerate() {
        if candidate.location.folders() == folder && candidate.job() == rerun.job() {
            for entry in candidate.report.entries.iter() {
                let is_red = entry.status() == Status::Fail;
                ends.insert(entry.test, End { host, last_try: entry.try_number(), is_red });
            }
        }
    }
    ends
}
