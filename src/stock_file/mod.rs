//! Stock files: the CSV that spreadsheets and other shops save. Nothing here does I/O.

mod columns;
mod contents;
mod count_column;
mod error;
mod guard;
mod headers;
mod layout;
mod number;
mod options;
mod price;
mod row;
mod rows;
mod table;

use encoding_rs::UTF_8;

pub use contents::{Entry, Note, StockFile};
pub use error::Unreadable;
pub use guard::{guard, unguard};
pub use headers::{Choice, Field};
pub use number::DecimalMark;
pub use options::Options;
pub use price::{MajorUnits, parse_price, unambiguous_price};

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
