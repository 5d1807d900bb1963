//! Runs the jobs of a schedule side by side.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::process::pause;
use super::{Ending, Process, Schedule};
use crate::runner::{Invocation, scratch_folder};

/// A job that has started. Dropping it ends its processes and removes its files.
pub struct RunningJob<T> {
    pub ticket: T,
    pub process: Process,
    scratch: TempDir,
    resources: Vec<String>,
}

impl<T> RunningJob<T> {
    fn start(ticket: T, resources: Vec<String>, invoke: impl Fn(&T, &Path) -> Invocation) -> Result<Self> {
        let scratch = scratch_folder()?;
        let process = Process::start(&invoke(&ticket, scratch.path()), scratch.path())?;
        Ok(Self { ticket, process, scratch, resources })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

/// Finds a job that has ended, and returns its place.
fn first_ended<T>(running: &mut [RunningJob<T>], timeout: Duration) -> Result<Option<(usize, Ending)>> {
    for (place, job) in running.iter_mut().enumerate() {
        if let Some(ending) = job.process.ending(timeout)? {
            return Ok(Some((place, ending)));
        }
    }
    Ok(None)
}

/// Runs until no job is left, `stop` is set, or `ended` returns false.
pub fn run_all<T>(
    mut schedule: Schedule<T>,
    timeout: Duration,
    stop: &AtomicBool,
    invoke: impl Fn(&T, &Path) -> Invocation,
    mut ended: impl FnMut(&RunningJob<T>, Ending) -> Result<bool>,
) -> Result<()> {
    let mut running: Vec<RunningJob<T>> = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        while let Some((resources, ticket)) = schedule.start() {
            running.push(RunningJob::start(ticket, resources, &invoke)?);
        }
        let Some(youngest) = running.iter().map(|job| job.process.started.elapsed()).min() else { break };
        let Some((place, ending)) = first_ended(&mut running, timeout)? else {
            pause(youngest);
            continue;
        };
        let mut job = running.remove(place);
        job.process.kill();
        schedule.release(&job.resources);
        if !ended(&job, ending)? {
            break;
        }
    }
    Ok(())
}
