//! Standard output and standard error. Whatever is printed here is made safe for a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::analysis::Verdict;
use crate::app::variable;
use crate::model::text::{display_width, one_line, printable, shorten_id, truncate};
use crate::report::{Fit, Listing, Row, json, wording};

const NARROWEST_FLEXIBLE: usize = 26;
const GAP: usize = 2;

/// Progress and diagnostics. A closed standard error is nobody's loss.
pub fn note(text: impl Display) {
    writeln!(io::stderr(), "{}", defused(printable(&text.to_string()))).ok();
}

static IN_CI: LazyLock<bool> =
    LazyLock::new(|| ["GITHUB_ACTIONS", "TF_BUILD"].into_iter().any(|name| variable(name).is_some()));

/// CI runners take commands from the log: `##[` and `##vso[` anywhere, and `::` at the start of a line.
fn defused(text: String) -> String {
    if !*IN_CI {
        return text;
    }
    let line = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", "\u{2060}::", 1) } else { line.to_owned() }
    };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "## [").replace("##vso[", "## vso[")
}

pub fn verdict_style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Broken | Verdict::Regression => AnsiColor::Red,
        Verdict::Flaky => AnsiColor::Magenta,
        Verdict::Healed => AnsiColor::Green,
        Verdict::Suspect | Verdict::Stable => return Style::new(),
    };
    colour.on_default()
}

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Whoever closes the pipe has read all that they wanted, and the command still has to reach its exit code.
pub struct Pipe(Stdout);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or_else(|error| if is_closed_pipe(&error) { Ok(bytes.len()) } else { Err(error) })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
    }
}

pub struct Output {
    pub out: BufWriter<Pipe>,
    coloured: bool,
    ascii: bool,
    /// Known only for a terminal; nothing is shortened for a pipe.
    width: Option<usize>,
}

impl Output {
    pub fn new(ascii: bool) -> Self {
        let stdout = io::stdout();
        let coloured = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let width = terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0));
        Self { out: BufWriter::with_capacity(64 << 10, Pipe(stdout)), coloured, ascii, width }
    }

    pub fn json(&mut self, body: impl Serialize) -> io::Result<()> {
        if *IN_CI {
            return writeln!(
                self.out,
                "{}",
                serde_json::to_string_pretty(&json::document(body))?.replace("##", "#\\u0023")
            );
        }
        serde_json::to_writer_pretty(&mut self.out, &json::document(body))?;
        writeln!(self.out)
    }

    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        self.styled(&format!("{text}\n"), Style::new())
    }

    pub fn heading(&mut self, text: impl Display) -> io::Result<()> {
        self.styled(&text.to_string(), Style::new().bold())?;
        writeln!(self.out)
    }

    pub fn styled(&mut self, text: &str, style: Style) -> io::Result<()> {
        let (mut text, style) = (defused(printable(text)), if self.coloured { style } else { Style::new() });
        if self.ascii {
            text = text.chars().map(wording::ascii).collect();
        }
        write!(self.out, "{style}{text}{style:#}")
    }

    pub fn listing(&mut self, listing: &Listing) -> io::Result<()> {
        if !listing.title.is_empty() {
            self.heading(&listing.title)?;
        }
        self.rows(listing)
    }

    /// A listing without its title.
    pub fn rows(&mut self, listing: &Listing) -> io::Result<()> {
        if listing.rows.is_empty() {
            return self.line(&listing.if_empty);
        }
        let has_verdicts = listing.columns.first().is_some_and(|(title, _)| *title == "Verdict");
        let style = |row: &Row| row.cells[0].parse().ok().filter(|_| has_verdicts).map_or(Style::new(), verdict_style);
        self.table(&listing.columns, listing.rows.iter().map(|row| (style(row), &row.cells)))
    }

    /// A finished document, as it is.
    pub fn document(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(defused(text.to_owned()).as_bytes())
    }

    /// Each after a blank line.
    pub fn listings(&mut self, listings: &[Listing]) -> io::Result<()> {
        listings.iter().try_for_each(|listing| self.line("").and_then(|()| self.listing(listing)))
    }

    /// Each row's style goes to its first cell. A column with no text is left out.
    pub fn table(
        &mut self,
        columns: &[(&str, Fit)],
        rows: impl IntoIterator<Item = (Style, impl AsRef<[String]>)>,
    ) -> io::Result<()> {
        let rows = Vec::from_iter(rows);
        let widths = self.widths(columns, rows.iter().map(|(_, cells)| cells.as_ref()));
        let (bold, header) = (Style::new().bold(), Vec::from_iter(columns.iter().map(|(name, _)| name.to_string())));
        let body = rows.iter().map(|(style, cells)| ([*style, Style::new()], cells.as_ref()));
        let mut line = String::new();
        for ([first_style, style], cells) in [([bold; 2], &header[..])].into_iter().chain(body) {
            line.clear();
            let mut first_end = None;
            for (((_, fit), &width), cell) in
                columns.iter().zip(&widths).zip(cells).filter(|((_, width), _)| **width > 0)
            {
                add_cell(&mut line, &one_line(cell), *fit, width);
                first_end.get_or_insert(line.len());
            }
            let line = line.trim_end();
            let (first, rest) = line.split_at(first_end.unwrap_or(0).min(line.len()));
            self.styled(first, first_style)?;
            self.styled(rest, style)?;
            writeln!(self.out)?;
        }
        Ok(())
    }

    /// Zero for a column that is left out.
    fn widths<'r>(&self, columns: &[(&str, Fit)], rows: impl Iterator<Item = &'r [String]>) -> Vec<usize> {
        let mut widths = vec![0; columns.len()];
        for cells in rows {
            for ((width, cell), (name, _)) in widths.iter_mut().zip(cells).zip(columns) {
                let own = display_width(&one_line(cell));
                *width = if own == 0 { *width } else { own.max(*width).max(display_width(name)) };
            }
        }
        let needed = |widths: &[usize]| {
            widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
        };
        while self.width.is_some_and(|available| needed(&widths) > available) {
            let among = |fits: &[Fit]| {
                (0..columns.len())
                    .filter(|&at| fits.contains(&columns[at].1))
                    .max_by_key(|&at| widths[at])
                    .filter(|&at| widths[at] > 0)
            };
            match (
                among(&[Fit::TestId, Fit::Prose]).filter(|&at| widths[at] > NARROWEST_FLEXIBLE),
                among(&[Fit::Extra]),
            ) {
                (Some(at), _) => widths[at] -= 1,
                (None, Some(at)) => widths[at] = 0,
                (None, None) => break,
            }
        }
        widths
    }
}

fn add_cell(line: &mut String, cell: &str, fit: Fit, width: usize) {
    let text = if fit == Fit::TestId { shorten_id(cell, width, "…") } else { truncate(cell, width, "…") };
    let padding = width.saturating_sub(display_width(&text));
    let before = if fit == Fit::Right { padding } else { 0 };
    line.extend([&*" ".repeat(before), &text, &" ".repeat(padding - before + GAP)]);
}
