//! What was read from a file.

use serde::Serialize;

use super::headers::Field;
use crate::domain::{Count, Label, Limit, Money, SaleId, Sku, Time};

#[derive(Debug, Default)]
pub struct StockFile {
    pub entries: Vec<Entry>,
    /// Lines that describe no stock, such as a parent product's.
    pub skipped: Vec<Note>,
    /// Entries that differ from what their line seems to say, such as a negative count read as 0.
    pub adjusted: Vec<Note>,
    /// Lines that cannot be read. If there is one, none of the file should be imported.
    pub faults: Vec<Note>,
    /// Entries whose SKU is also on a bad line, so that nobody can tell which line is right.
    pub doubtful: Vec<Note>,
    /// The header that each field was read from.
    pub columns: Vec<(Field, String)>,
    pub ignored_columns: Vec<String>,
}

impl StockFile {
    /// Turns the bad lines into skipped ones, with every other line of their SKUs.
    pub fn skip_bad_lines(&mut self) {
        let bad = self.faults.drain(..).chain(self.doubtful.drain(..)).collect();
        self.skip(bad);
    }

    /// Leaves these lines out, for these causes.
    pub fn skip(&mut self, notes: Vec<Note>) {
        let lines: foldhash::HashSet<_> = notes.iter().map(|note| note.line).collect();
        self.entries.retain(|entry| !lines.contains(&entry.line));
        self.adjusted.retain(|note| !lines.contains(&note.line));
        self.skipped.extend(notes);
        self.skipped.sort_by_key(|note| note.line);
    }
}

/// One item. It serializes as an entry of an import, where what is left out stays as it is.
#[derive(Debug, PartialEq, Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub line: usize,
    pub sku: Sku,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_buyer_limit: Option<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sale: Option<SaleId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Time>,
}

#[derive(Debug, Serialize)]
pub struct Note {
    /// From 1, as a text editor counts.
    pub line: usize,
    pub cause: String,
}
