//! Standard output and standard error. Whatever is printed here is made safe for a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::analysis::Verdict;
use crate::app::variable;
use crate::model::text::{display_width, printable, truncate};
use crate::report::{COLUMN_GAP, Cell, Column, Fit, Listing, Row, Tone, column_widths, json, shortened_ids, wording};

pub const BUFFER_BYTES: usize = 64 * 1024;
/// A flexible column is not shortened below this width.
const NARROWEST_FLEXIBLE: usize = 26;

/// Prints progress or a diagnostic on standard error. If that is closed, the text is dropped and the command goes on.
pub fn note(text: impl Display) {
    writeln!(io::stderr(), "{}", defused(printable(&text.to_string()))).ok();
}

static IN_CI: LazyLock<bool> =
    LazyLock::new(|| ["GITHUB_ACTIONS", "TF_BUILD"].into_iter().any(|name| variable(name).is_some()));

/// Breaks up any text that a CI runner would take for a command in the log: `##[` and `##vso[` anywhere, and `::` at
/// the start of a line.
fn defused(text: String) -> String {
    if !*IN_CI {
        return text;
    }
    let line = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", "\u{2060}::", 1) } else { line.to_owned() }
    };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "## [").replace("##vso[", "## vso[")
}

pub fn tone_style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Muted => Style::new().dimmed(),
        Tone::Strong => Style::new().bold(),
        Tone::Accent => AnsiColor::BrightBlue.on_default(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Flaky => AnsiColor::Magenta.on_default(),
        Tone::Bad | Tone::Alarm => AnsiColor::Red.on_default(),
    }
}

pub fn verdict_style(verdict: Verdict) -> Style {
    tone_style(Tone::of_verdict(verdict))
}

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Standard output that ignores a closed pipe. Whoever closed it has read all that they wanted, and the command still
/// has to reach its exit code.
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
    /// What is written here directly is not made safe for a terminal.
    pub raw: BufWriter<Pipe>,
    coloured: bool,
    ascii: bool,
    /// The terminal's width. A pipe has none, so nothing is shortened for it.
    width: Option<usize>,
}

impl Output {
    pub fn new(ascii: bool) -> Self {
        let stdout = io::stdout();
        let coloured = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let width = terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0));
        Self { raw: BufWriter::with_capacity(BUFFER_BYTES, Pipe(stdout)), coloured, ascii, width }
    }

    pub fn json(&mut self, body: impl Serialize) -> io::Result<()> {
        if *IN_CI {
            // The escape keeps a CI runner from seeing a command in a string, and leaves its value as it is.
            let text = serde_json::to_string_pretty(&json::document(body))?;
            return writeln!(self.raw, "{}", text.replace("##", "#\\u0023"));
        }
        serde_json::to_writer_pretty(&mut self.raw, &json::document(body))?;
        writeln!(self.raw)
    }

    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        self.styled(&format!("{text}\n"), Style::new())
    }

    pub fn heading(&mut self, text: impl Display) -> io::Result<()> {
        self.styled(&text.to_string(), Style::new().bold())?;
        writeln!(self.raw)
    }

    pub fn styled(&mut self, text: &str, style: Style) -> io::Result<()> {
        let mut text = defused(printable(text));
        let style = if self.coloured { style } else { Style::new() };
        if self.ascii {
            text = text.chars().map(wording::ascii).collect();
        }
        write!(self.raw, "{style}{text}{style:#}")
    }

    pub fn listing(&mut self, listing: &Listing) -> io::Result<()> {
        if !listing.title.is_empty() {
            self.heading(&listing.title)?;
        }
        self.rows(listing)
    }

    /// Prints a listing without its title.
    pub fn rows(&mut self, listing: &Listing) -> io::Result<()> {
        if listing.rows.is_empty() {
            return self.line(&listing.if_empty);
        }
        let headings = listing.columns.iter().map(|column| column.title);
        self.grid(headings, &listing.columns, &listing.rows)
    }

    /// Prints a finished document, changing only what a CI runner would take for a command.
    pub fn document(&mut self, text: &str) -> io::Result<()> {
        self.raw.write_all(defused(text.to_owned()).as_bytes())
    }

    /// Prints each line with an indent, as the details under a heading are.
    pub fn indented(&mut self, lines: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        lines.into_iter().try_for_each(|line| self.line(format_args!("  {line}")))
    }

    /// Prints each listing after a blank line.
    pub fn listings(&mut self, listings: &[Listing]) -> io::Result<()> {
        listings.iter().try_for_each(|listing| self.line("").and_then(|()| self.listing(listing)))
    }

    /// A table of plain text, whose headings need not be constants. A column with no text is left out.
    pub fn table<const N: usize>(
        &mut self,
        columns: &[(&str, Fit); N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> io::Result<()> {
        let rows = Vec::from_iter(rows.into_iter().map(|texts| Row::new(None, texts.map(Cell::plain))));
        self.grid(columns.map(|(heading, _)| heading), &columns.map(|(_, fit)| Column::new("", fit)), &rows)
    }

    fn grid<'a>(
        &mut self,
        headings: impl IntoIterator<Item = &'a str>,
        columns: &[Column],
        rows: &[Row],
    ) -> io::Result<()> {
        let headings = Row::new(None, headings.into_iter().map(|heading| Cell::toned(heading, Tone::Strong)));
        let widths = self.widths(columns, &headings, rows);
        let all_rows = || [&headings].into_iter().chain(rows);
        let shorten =
            |(column, &width): (usize, &usize)| shortened_ids(all_rows().map(|row| &row.cells[column]), width);
        let ids: Vec<Vec<String>> = widths.iter().enumerate().map(shorten).collect();
        for (position, row) in all_rows().enumerate() {
            // Spaces are written only before text, so that no line ends in them.
            let mut spaces = 0;
            for column in (0..columns.len()).filter(|&column| widths[column] > 0) {
                let pieces = pieces(&row.cells[column], &ids[column][position], widths[column]);
                let padding = widths[column].saturating_sub(pieces.iter().map(|(text, _)| display_width(text)).sum());
                let before = columns[column].indent(padding);
                spaces += before;
                for (text, tone) in pieces {
                    let visible = text.trim_end();
                    if !visible.is_empty() {
                        self.raw.write_all(" ".repeat(std::mem::take(&mut spaces)).as_bytes())?;
                        self.styled(visible, tone_style(tone))?;
                    }
                    spaces += display_width(&text[visible.len()..]);
                }
                spaces += padding - before + COLUMN_GAP;
            }
            writeln!(self.raw)?;
        }
        Ok(())
    }

    /// Fits the columns to the terminal. A column that is left out gets the width zero.
    fn widths(&self, columns: &[Column], headings: &Row, rows: &[Row]) -> Vec<usize> {
        let measure = |(index, column): (usize, &Column)| {
            let widest_cell = rows.iter().map(|row| row.cells[index].width()).max().unwrap_or(0);
            let content = if widest_cell > 0 { widest_cell.max(headings.cells[index].width()) } else { 0 };
            column.measured(content, NARROWEST_FLEXIBLE)
        };
        let measured: Vec<Column> = columns.iter().enumerate().map(measure).collect();
        match self.width {
            Some(available) => column_widths(&measured, available),
            None => measured.iter().map(|column| column.most).collect(),
        }
    }
}

/// The texts of a cell's parts, cut to take `width` columns at most.
fn pieces(cell: &Cell, shortened_id: &str, width: usize) -> Vec<(String, Tone)> {
    let mut room = width;
    let piece = |(position, part): (usize, &Cell)| {
        let text = if matches!(part, Cell::TestId(_)) { shortened_id.into() } else { part.text() };
        let space = if position > 0 { " " } else { "" };
        let text = truncate(&format!("{space}{text}"), room, "…").into_owned();
        room = room.saturating_sub(display_width(&text));
        (text, part.tone())
    };
    cell.parts().iter().enumerate().map(piece).collect()
}
