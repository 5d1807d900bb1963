//! Which job may start next. A job takes all of its resources or none, so no two can wait for each other.

use std::collections::VecDeque;

use foldhash::HashSet;

type Queue<T> = VecDeque<(usize, T)>;

pub struct Schedule<T> {
    /// The jobs that have not started, by the resources that they need. Each queue is in the order of the jobs'
    /// numbers.
    waiting: Vec<(Vec<String>, Queue<T>)>,
    held: HashSet<String>,
    free_slots: usize,
}

impl<T> Schedule<T> {
    pub fn new(jobs: impl IntoIterator<Item = (Vec<String>, T)>, slots: usize) -> Self {
        let mut waiting: indexmap::IndexMap<Vec<String>, Queue<T>> = Default::default();
        for (number, (resources, job)) in jobs.into_iter().enumerate() {
            waiting.entry(resources).or_default().push_back((number, job));
        }
        Self { waiting: waiting.into_iter().collect(), held: HashSet::default(), free_slots: slots }
    }

    /// Starts the earliest job whose resources are all free, and returns it with those resources.
    pub fn start(&mut self) -> Option<(Vec<String>, T)> {
        let ready = self.waiting.iter_mut().filter(|(resources, jobs)| {
            !jobs.is_empty() && resources.iter().all(|resource| !self.held.contains(resource))
        });
        let (resources, jobs) = ready.min_by_key(|(_, jobs)| jobs[0].0).filter(|_| self.free_slots > 0)?;
        self.held.extend(resources.iter().cloned());
        self.free_slots -= 1;
        Some((resources.clone(), jobs.pop_front()?.1))
    }

    /// Frees the resources and the slot of a job that has ended, in whatever way.
    pub fn release(&mut self, resources: &[String]) {
        self.held.retain(|resource| !resources.contains(resource));
        self.free_slots += 1;
    }
}
