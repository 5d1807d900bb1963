//! The text of one failure, which is read from the history when a pane first wants it.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::failure::Failure;
use crate::model::FailureRef;
use crate::report::wording;
use crate::tui::context::Context;
use crate::tui::fetch::Fetch;
use crate::tui::theme;
use crate::tui::widgets::{Scroll, wrap};

#[derive(Default)]
pub struct FailureText {
    /// The failure that was last asked for.
    wanted: Option<FailureRef>,
    fetch: Fetch<Option<Failure>>,
    /// This is empty until the wanted failure has been read.
    text: String,
}

impl FailureText {
    /// Asks for a failure unless that has been done, and takes in its text when it has come.
    pub fn update(&mut self, context: &mut Context, failure: FailureRef) {
        if self.wanted != Some(failure) {
            self.wanted = Some(failure);
            self.text.clear();
            let history = context.snapshot.analysis.history.clone();
            self.fetch.read(context, move |desk| desk.failure(&history, failure));
        }
        if let Some(failure) = self.fetch.take(context).flatten() {
            self.text = wording::failure_text(&failure);
        }
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        Scroll::default().draw(frame, area, wrap(&self.text, area.width, theme::PLAIN));
    }
}
