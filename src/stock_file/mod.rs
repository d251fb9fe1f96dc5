//! Stock files: the CSV that spreadsheets and other shops save. Nothing here does I/O.

mod columns;
mod count_column;
mod guard;
mod headers;
mod layout;
mod number;
mod price;
mod row;
mod rows;
mod table;

use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;

pub use guard::{guard, unguard};
pub use headers::{Choice, Field};
pub use number::DecimalMark;
pub use price::{MajorUnits, parse_price, unambiguous_price};

use crate::domain::{Count, Currency, Label, Limit, Money, SaleId, Sku, Time};

/// What the file itself cannot say.
#[derive(Debug, Default)]
pub struct Options {
    /// UTF-8 if absent. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    pub currency: Option<Currency>,
    pub location: Option<String>,
    pub decimal: Option<DecimalMark>,
    pub columns: Vec<Choice>,
    /// The shop's local time, which says whether a dated discount applies.
    pub now: jiff::civil::DateTime,
    /// Take products that another shop's export marks as drafts or as archived.
    pub include_unpublished: bool,
    /// The counts are units that have arrived, rather than all the units that are unsold.
    pub counts_are_added: bool,
}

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

/// Why a file cannot be read at all, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

pub fn read(bytes: &[u8], options: &Options) -> Result<StockFile, Unreadable> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Unreadable("it is a workbook or an archive. Save the sheet as CSV".into()));
    }
    let (text, encoding, malformed) = options.encoding.unwrap_or(UTF_8).decode(bytes);
    if malformed {
        let line = 1 + table::line_breaks(text.split('\u{fffd}').next().unwrap_or_default());
        return Err(Unreadable(format!(
            "line {line} is not valid {}. Name the file's encoding with --encoding (such as \
             windows-1252, gbk or shift_jis), or save it as \"CSV UTF-8\"",
            encoding.name()
        )));
    }
    let table = table::Table::parse(&text, &options.columns)?;
    let columns = columns::Columns::find(&table, options)?;
    Ok(rows::read(&table, &columns, options))
}
