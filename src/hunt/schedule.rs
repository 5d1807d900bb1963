//! Which job may start next. A job takes all of its keys or none, so no two can wait for each other.

use std::collections::VecDeque;

use foldhash::HashSet;

type Queue<T> = VecDeque<(usize, T)>;

pub struct Schedule<T> {
    /// By the keys that they need; each queue is in the order of the jobs' numbers.
    waiting: Vec<(Vec<String>, Queue<T>)>,
    held: HashSet<String>,
    free_slots: usize,
}

impl<T> Schedule<T> {
    pub fn new(jobs: impl IntoIterator<Item = (Vec<String>, T)>, slots: usize) -> Self {
        let mut waiting: indexmap::IndexMap<Vec<String>, Queue<T>> = Default::default();
        jobs.into_iter()
            .enumerate()
            .for_each(|(number, (keys, job))| waiting.entry(keys).or_default().push_back((number, job)));
        Self { waiting: waiting.into_iter().collect(), held: HashSet::default(), free_slots: slots }
    }

    /// The earliest job whose keys are all free, and those keys.
    pub fn start(&mut self) -> Option<(Vec<String>, T)> {
        let ready = self
            .waiting
            .iter_mut()
            .filter(|(keys, jobs)| !jobs.is_empty() && keys.iter().all(|key| !self.held.contains(key)));
        let (keys, jobs) = ready.min_by_key(|(_, jobs)| jobs[0].0).filter(|_| self.free_slots > 0)?;
        self.held.extend(keys.iter().cloned());
        self.free_slots -= 1;
        Some((keys.clone(), jobs.pop_front()?.1))
    }

    /// However the job ended.
    pub fn release(&mut self, keys: &[String]) {
        self.held.retain(|key| !keys.contains(key));
        self.free_slots += 1;
    }
}
