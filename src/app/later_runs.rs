//! Keeps the gate from using, as evidence for an old run, that run itself and those that came after it.

use crate::model::text::is_same_commit;
use crate::model::{History, Period, Run};

/// Sets aside the judged run, if the history holds it already, and the runs after it. Neither is evidence for it.
///
/// Setting runs aside can hide a streak, so a date alone is never enough: the judged run's clock may be wrong.
pub(super) fn set_aside_later_runs(history: &mut History, new: &History, is_name_inferred: bool) {
    let Some(judged) = new.runs.first() else { return };
    let Some(first_batch) = new.batches.first() else { return };
    let Some(same) = history.runs.iter().rposition(|run| is_same_run(run, judged, is_name_inferred)) else {
        return set_aside_higher_numbers(history, judged);
    };
    let stored_batches = || history.batches.iter().filter(|batch| batch.run.index() == same);
    let is_rerun = stored_batches().map(|batch| batch.run_attempt).max() < Some(first_batch.run_attempt);
    // A re-run happens after everything that is stored.
    if is_rerun {
        return;
    }
    // The run's other variants are evidence, if they are all that is stored of it.
    let holds_judged_job = stored_batches().any(|batch| new.variants.contains(&history[batch.variant]));
    let first_later = if holds_judged_job { same } else { same + 1 };
    history.runs[first_later..].iter_mut().for_each(Run::set_aside);
}

fn is_same_run(stored: &Run, judged: &Run, is_name_inferred: bool) -> bool {
    let commits = stored.commit_sha.as_ref().zip(judged.commit_sha.as_ref());
    if commits.is_some_and(|(a, b)| !is_same_commit(a, b)) {
        return false;
    }
    let starts = stored.started_at.zip(judged.started_at);
    // A folder's name, such as `run-1`, may come again next week, so such a run is known by the moment of its start.
    if is_name_inferred {
        return starts.is_some_and(|(a, b)| a == b);
    }
    stored.run_id == judged.run_id && starts.is_none_or(|(stored, judged)| judged - stored < Period::DAY)
}

/// For a run that fills a gap in the history's run numbers, sets aside those that are later by both number and date.
fn set_aside_higher_numbers(history: &mut History, judged: &Run) {
    let Some((prefix, number)) = judged.number() else { return };
    let Some(start) = judged.started_at else { return };
    let number_of =
        |run: &Run| run.number().filter(|(other_prefix, _)| *other_prefix == prefix).map(|(_, number)| number);
    let lower = history.runs.iter().filter(|run| number_of(run).is_some_and(|other| other < number));
    let is_in_sequence = lower.filter_map(|run| run.started_at).max().is_some_and(|before| before <= start);
    if is_in_sequence {
        let later = history.runs.iter_mut().filter(|run| number_of(run) > Some(number) && run.started_at > Some(start));
        later.for_each(Run::set_aside);
    }
}
