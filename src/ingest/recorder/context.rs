//! What a reader can tell about the following attempts, besides their outcomes.

use std::sync::Arc;

use super::{Document, Recorder};
use crate::failure::Output;
use crate::ingest::clean::{dimension, stated};
use crate::ingest::entry::SharedDetails;
use crate::ingest::spool::Spooled;
use crate::ingest::{ShownRunner, TestKey};
use crate::model::{Dimensions, Lane, Status};

impl Recorder<'_> {
    /// Sets the dimensions of the following attempts.
    pub fn dimensions<K: AsRef<str>, V: AsRef<str>>(&mut self, pairs: impl IntoIterator<Item = (K, V)>) {
        self.look_for_own_values();
        let mut dimensions: Dimensions =
            pairs.into_iter().filter_map(|(key, value)| dimension(key.as_ref(), value.as_ref())).collect();
        self.take_own_values(&mut dimensions);
        let dimensions = (!dimensions.is_empty()).then(|| Arc::new(dimensions));
        let lane = self.document.first_pass.get().lane.clone();
        self.share(dimensions, lane);
    }

    /// Names the process that ran the following attempts, and its seed. Either may be empty.
    ///
    /// A reader records each lane's attempts in the order in which they ran. With no lane, a report is one.
    pub fn lane(&mut self, worker: &str, seed: &str) {
        let current = self.document.first_pass.get().lane.as_deref();
        let is = |own: &Option<String>, text: &str| own.as_deref().unwrap_or_default() == text;
        if current.map_or(worker.is_empty() && seed.is_empty(), |own| is(&own.worker, worker) && is(&own.seed, seed)) {
            return;
        }
        let lane = Lane { worker: stated(worker), seed: stated(seed) };
        let lane = (lane != Lane::default()).then(|| Arc::new(lane));
        let dimensions = self.document.first_pass.get().dimensions.clone();
        self.share(dimensions, lane);
    }

    fn share(&mut self, dimensions: Option<Arc<Dimensions>>, lane: Option<Arc<Lane>>) {
        self.document.first_pass = self.document.first_pass_with(dimensions, lane);
        self.document.first_skip = None;
    }

    /// Names the program that ran this document's tests. A reader may do so at any time before the document ends.
    pub fn runner(&mut self, runner: ShownRunner) {
        self.document.runner = runner;
    }

    /// Whether an attempt's captured output would be kept. Readers ask first, so that a green run decodes none.
    #[inline]
    pub fn wants_output(&self, test: TestKey, status: Status) -> bool {
        match status {
            Status::Fail => self.catalog.keeps_output(),
            Status::Pass => self.tests[test.index()].has_failed && self.catalog.keeps_output(),
            Status::Skip => false,
        }
    }

    /// Like [`Self::wants_output`], for a reader that does not yet know which test it is reading.
    pub fn may_want_output(&self, status: Status) -> bool {
        match status {
            Status::Fail => self.catalog.keeps_output(),
            Status::Pass => self.catalog.watches_any_test(),
            Status::Skip => false,
        }
    }

    /// Whether the file has shown a failure that belongs to no test.
    pub fn has_run_errors(&self) -> bool {
        !self.notes.run_errors.is_empty()
    }

    /// Keeps the output of an attempt, if it is wanted. Once a test has failed, that of its passes is kept for
    /// comparison.
    pub fn output(&mut self, test: TestKey, status: Status, text: &str) -> Option<Arc<Spooled>> {
        self.tests[test.index()].has_failed |= status == Status::Fail;
        let output = self.wants_output(test, status).then(|| Output::new(text))??;
        self.catalog.spool.keep(output.compressed()).map(Arc::new)
    }
}

impl Document {
    /// The one copy of the details of a first pass in these circumstances.
    pub(super) fn first_pass_with(
        &mut self,
        dimensions: Option<Arc<Dimensions>>,
        lane: Option<Arc<Lane>>,
    ) -> SharedDetails {
        let known = self.first_passes.entry((dimensions, lane));
        let details = known
            .or_insert_with_key(|(dimensions, lane)| SharedDetails::first_pass_with(dimensions.clone(), lane.clone()));
        details.clone()
    }
}
