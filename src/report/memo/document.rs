//! A document that is written once, and rendered as Markdown or HTML.

use anyhow::Result;
use serde_json::json;

use crate::report::html::{self, IntervalChart, Table};
use crate::report::{Listing, markdown};

const MOST_ROWS: usize = 25;

/// One part of a document. All of its text is plain, and is escaped when it is rendered.
pub enum Block {
    /// A heading with its level. The document's title has level 1, so these start at 2.
    Heading(usize, String),
    Text(String),
    Strong(String),
    List(Vec<String>),
    Table(Listing),
    /// A table that may be long, and is cut short in Markdown.
    Sample(Listing),
    /// Only HTML shows it, so a table must give the same figures.
    Precision(IntervalChart),
}

pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Document {
    pub fn markdown(&self) -> String {
        let render = |block: &Block| match block {
            Block::Heading(level, text) => format!("{} {}\n", "#".repeat(*level), markdown::text(text)),
            Block::Text(text) => markdown::text(text) + "\n",
            Block::Strong(text) => format!("**{}**\n", markdown::text(text)),
            Block::List(items) => items.iter().map(|item| format!("- {}\n", markdown::text(item))).collect(),
            Block::Table(listing) => markdown::table(listing, usize::MAX),
            Block::Sample(listing) => markdown::table(listing, MOST_ROWS),
            Block::Precision(_) => String::new(),
        };
        let title = Block::Heading(1, self.title.clone());
        let blocks = [&title].into_iter().chain(&self.blocks);
        Vec::from_iter(blocks.map(render).filter(|text| !text.is_empty())).join("\n")
    }

    pub fn html(&self) -> Result<String> {
        let values = |block: &Block| match block {
            Block::Heading(level, text) => json!({ "kind": "heading", "level": level, "text": text }),
            Block::Text(text) => json!({ "kind": "text", "text": text }),
            Block::Strong(text) => json!({ "kind": "strong", "text": text }),
            Block::List(items) => json!({ "kind": "list", "items": items }),
            Block::Table(listing) | Block::Sample(listing) => {
                json!({ "kind": "table", "table": Table::new(listing, &[]) })
            }
            Block::Precision(chart) => json!({ "kind": "precision", "chart": chart }),
        };
        let blocks = Vec::from_iter(self.blocks.iter().map(values));
        html::render(html::MEMO, &json!({ "title": self.title, "blocks": blocks }))
    }
}
