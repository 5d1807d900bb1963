//! An attempt on its way to the store.

use std::sync::Arc;

use super::TestKey;
use super::spool::{Spooled, SpooledFailure};
use crate::model::{Dimensions, Lane, Millis, REPLAYED, Status};

/// One attempt. It is kept down to 16 bytes, because a whole table or archive waits in memory until it is stored.
#[derive(Clone, Debug)]
pub struct Entry {
    pub test: TestKey,
    pub duration: Option<Millis>,
    details: SharedDetails,
}

/// The rest of an attempt. It is the same for nearly all of a report's attempts, so they share one copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    pub try_number: i32,
    pub status: Status,
    pub failure: Option<Arc<SpooledFailure>>,
    /// What the attempt printed, compressed.
    pub output: Option<Arc<Spooled>>,
    pub dimensions: Option<Arc<Dimensions>>,
    /// The dimensions that have too many different values to share, as JSON.
    pub own_values: Option<Spooled>,
    pub lane: Option<Arc<Lane>>,
}

impl Details {
    fn set_dimension(&mut self, name: &str, value: &str) {
        Arc::make_mut(self.dimensions.get_or_insert_default()).insert(name.to_owned(), value.to_owned());
    }
}

static FIRST_PASS: Details = Details {
    try_number: 1,
    status: Status::Pass,
    failure: None,
    output: None,
    dimensions: None,
    own_values: None,
    lane: None,
};

/// Details that many attempts can have at no cost. By default, those of a first try that passed.
#[derive(Clone, Debug, Default)]
pub struct SharedDetails(Option<Arc<Details>>);

impl SharedDetails {
    pub fn first_pass_with(dimensions: Option<Arc<Dimensions>>, lane: Option<Arc<Lane>>) -> Self {
        let is_plain = dimensions.is_none() && lane.is_none();
        Self((!is_plain).then(|| Arc::new(Details { dimensions, lane, ..FIRST_PASS.clone() })))
    }

    /// Makes the same details for a test that was skipped.
    pub fn skipped(&self) -> Self {
        Self(Some(Arc::new(Details { status: Status::Skip, ..self.get().clone() })))
    }

    /// Whether both are the very same copy, which is far quicker to see than whether they are equal.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self.get(), other.get())
    }

    #[inline]
    pub fn get(&self) -> &Details {
        self.0.as_deref().unwrap_or(&FIRST_PASS)
    }
}

impl Entry {
    #[inline]
    pub fn new(test: TestKey, duration: Option<Millis>, details: SharedDetails) -> Self {
        Self { test, duration, details }
    }

    #[inline]
    pub fn details(&self) -> &Details {
        self.details.get()
    }

    #[inline]
    pub fn shared_details(&self) -> &SharedDetails {
        &self.details
    }

    /// Copies the details if they are shared, so that a change reaches only this entry.
    pub fn details_mut(&mut self) -> &mut Details {
        Arc::make_mut(self.details.0.get_or_insert_with(|| Arc::new(FIRST_PASS.clone())))
    }

    #[inline]
    pub fn try_number(&self) -> i32 {
        self.details().try_number
    }

    #[inline]
    pub fn status(&self) -> Status {
        self.details().status
    }

    /// Whether the test ran here for the first time in its job.
    #[inline]
    pub fn is_first_try(&self) -> bool {
        self.try_number() <= 1 && self.status() != Status::Skip
    }

    #[inline]
    pub fn set_try(&mut self, try_number: i32, status: Status) {
        if (try_number, status) != (self.try_number(), self.status()) {
            let details = self.details_mut();
            details.try_number = try_number;
            details.status = status;
        }
    }

    #[inline]
    pub fn renumber(&mut self, try_number: i32) {
        self.set_try(try_number, self.status());
    }

    pub fn set_dimension(&mut self, name: &str, value: &str) {
        self.details_mut().set_dimension(name, value);
    }

    /// Marks the entries of a report that is a copy of an earlier one.
    pub fn mark_replayed(entries: &mut [Self]) {
        for alike in entries.chunk_by_mut(|a, b| a.details() == b.details()) {
            let mut details = alike[0].details().clone();
            details.set_dimension(REPLAYED, "report");
            let details = SharedDetails(Some(Arc::new(details)));
            alike.iter_mut().for_each(|entry| entry.details = details.clone());
        }
    }

    /// Takes the dimensions of `first_pass`, and shares those details if it has nothing of its own.
    pub fn take_dimensions(&mut self, first_pass: &SharedDetails) {
        let Details { try_number, status, output, own_values, .. } = self.details();
        let is_first_pass = *try_number == 1 && *status == Status::Pass;
        if is_first_pass && output.is_none() && own_values.is_none() {
            self.details = first_pass.clone();
        } else {
            self.details_mut().dimensions = first_pass.get().dimensions.clone();
        }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (self.test, self.duration, self.details()) == (other.test, other.duration, other.details())
    }
}
