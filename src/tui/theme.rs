//! Styles, named by meaning. They use the terminal's own foreground, background and palette.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use crate::analysis::Verdict;
use crate::pilot::Decision;
use crate::report::{Tone, outcomes, wording};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const MUTED: Style = Style::new().dim();
/// Plain blue cannot be read on xterm's black, and cyan hardly on white.
pub const ACCENT: Style = Style::new().fg(Color::LightBlue).bold();
pub const BAD: Style = Style::new().fg(Color::Red);
pub const FLAKY: Style = Style::new().fg(Color::Magenta);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const SELECTED: Style = Style::new().fg(Color::Reset).not_dim().reversed();

pub fn tone(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Muted => MUTED,
        Tone::Strong => STRONG,
        Tone::Accent => ACCENT,
        Tone::Good => GOOD,
        Tone::Flaky => FLAKY,
        Tone::Bad => BAD,
        Tone::Alarm => BAD.bold(),
    }
}

pub fn verdict(verdict: Verdict) -> Style {
    tone(Tone::of_verdict(verdict))
}

pub fn decision(decision: Decision) -> Style {
    tone(Tone::of_decision(decision))
}

pub fn glyph(glyph: char) -> Style {
    tone(outcomes::tone(glyph))
}

/// What the terminal can show. Panes draw in full, and the frame is reduced afterwards.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    pub monochrome: bool,
    pub ascii: bool,
}

impl Look {
    pub fn apply(self, frame: &mut Buffer) {
        for cell in frame.content.iter_mut().filter(|_| self.monochrome || self.ascii) {
            if self.monochrome {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
            if let Ok(symbol) = cell.symbol().parse::<char>()
                && self.ascii
            {
                cell.set_char(wording::ascii(symbol));
            }
        }
    }
}
