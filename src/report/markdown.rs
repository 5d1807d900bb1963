//! Markdown in which other people's text stays text, and mentions nobody.

use super::{Cell, Fit, Listing};
use crate::model::text::{one_line, truncate};

/// A word joiner is invisible, and stops `@team`, `#12`, `:smile:` and addresses from becoming something else.
const JOINER: char = '\u{2060}';

const LONGEST_TEXT_IN_CELL: usize = 300;

/// GitHub drops a step's whole summary above 1 MiB.
pub const JOB_SUMMARY_BYTES: usize = 1000 << 10;

/// Cuts a document at the end of a line.
pub fn within(mut document: String, bytes: usize) -> String {
    const CUT: &str = "\n\nThe rest is left out, to stay within the size limit.\n";
    if document.len() > bytes {
        let room = document.floor_char_boundary(bytes.saturating_sub(CUT.len()));
        document.truncate(document[..room].rfind('\n').unwrap_or(0));
        document += CUT;
    }
    document
}

/// Escapes a text, so that it reads as it was written and links to nothing.
pub fn text(text: &str) -> String {
    let line = one_line(text);
    let mut escaped = String::new();
    for (offset, c) in line.char_indices() {
        escaped.extend("\\`*_[]<>|~&$#".contains(c).then_some('\\'));
        escaped.push(c);
        let ends_www = c == '.' && line[..offset].ends_with("www");
        let two_before = line.get(offset.wrapping_sub(2)..offset);
        let ends_gh = c == '-' && two_before.is_some_and(|before| before.eq_ignore_ascii_case("gh"));
        let starts_link = "@#:".contains(c) || ends_www || ends_gh;
        if starts_link && line[offset + 1..].starts_with(|next: char| !next.is_whitespace()) {
            escaped.push(JOINER);
        }
    }
    escaped
}

/// A sentence in which `id` is code, so that it can be pasted into a command.
pub fn naming(sentence: &str, id: &str) -> String {
    match sentence.rsplit_once(id).filter(|_| !id.is_empty()) {
        Some((before, after)) => [text(before), code(id), text(after)].concat(),
        None => text(sentence),
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Writes a text as inline code, whatever backticks it holds.
pub fn code(text: &str) -> String {
    let ticks = longest_backticks(text);
    let text = one_line(text);
    let fence = "`".repeat(ticks + 1);
    let padding = if ticks > 0 { " " } else { "" };
    if text.is_empty() { String::new() } else { format!("{fence}{padding}{text}{padding}{fence}") }
}

/// Writes a text as a block of code, whatever backticks it holds.
pub fn block(text: &str) -> String {
    let text = crate::model::text::printable(text);
    let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

fn cell(cell: &Cell) -> String {
    let part = |part: &Cell| match (part, part.text()) {
        // An id stays whole, so that it can be pasted into a command. In a table, a bar ends the cell even inside
        // code, and a backslash before it would undo its escape.
        (Cell::TestId(_), id) if !id.contains("\\|") => code(&id).replace('|', "\\|"),
        (Cell::TestId(_), id) => text(&id),
        (_, other) => text(&truncate(&other, LONGEST_TEXT_IN_CELL, "…")),
    };
    Vec::from_iter(cell.parts().iter().map(part)).join(" ")
}

/// Writes a table of at most `most` rows, and then says how many more there are.
pub fn table(listing: &Listing, most: usize) -> String {
    if listing.rows.is_empty() {
        return format!("{}\n", text(&listing.if_empty));
    }
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let alignment = |fit: Fit| if fit == Fit::Right { "--:" } else { "---" };
    let mut table = line(listing.columns.iter().map(|column| column.title.to_owned()).collect());
    table += &line(listing.columns.iter().map(|column| alignment(column.fit).to_owned()).collect());
    table.extend(listing.rows.iter().take(most).map(|row| line(row.cells.iter().map(cell).collect())));
    if listing.rows.len() > most {
        table += &format!("\nAnd {} more.\n", listing.rows.len() - most);
    }
    table
}

/// Writes each listing that has any rows, under its title.
pub fn sections(listings: &[Listing], most_rows: usize) -> String {
    let section = |listing: &Listing| format!("\n## {}\n\n{}", text(&listing.title), table(listing, most_rows));
    listings.iter().filter(|listing| !listing.rows.is_empty()).map(section).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_mentions_are_defused() {
        assert_eq!(text("<b>@team</b> #1 [a](b)\n|"), "\\<b\\>@\u{2060}team\\</b\\> \\#\u{2060}1 \\[a\\](b) \\|");
        assert_eq!(code("a`b``c"), "``` a`b``c ```");
        assert_eq!(block("```\n@team"), "````text\n```\n@team\n````\n");
    }
}
