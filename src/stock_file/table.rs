//! From text to rows of cells: the separator, the header and the line numbers.

use csv::StringRecord;

use super::{
    Unreadable,
    headers::{Choice, header_score, is_data, list},
    row::Row,
};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down a header may be, below titles and export details.
const HEADER_WITHIN_ROWS: usize = 50;
const HEADER_WITHIN_BYTES: usize = 64 << 10;
/// These bound the memory, with room for several locations' rows for each item of the largest import.
const MAX_ROWS: usize = 1_000_000;
const MAX_CELLS: usize = 30_000_000;

pub struct Table {
    pub header: Row,
    /// Those below the header that have anything in them.
    pub rows: Vec<Row>,
}

impl Table {
    pub fn parse(text: &str, choices: &[Choice]) -> Result<Self, Unreadable> {
        let (separator, mut header) = find_header(text, choices)?;
        let mut first_line = header.line + 1;
        if is_data(&header, choices) {
            first_line = header.line;
            header.cells = StringRecord::from(vec![""; header.cells.len()]);
        }
        if text.bytes().filter(|byte| *byte == separator).count() > MAX_CELLS {
            return Err(Unreadable(format!("it has more than {MAX_CELLS} cells. Split it")));
        }
        let (text, runaway) = check_quotes(text, separator);
        if let Some(line) = runaway {
            return Err(Unreadable(format!(
                "line {line} opens a quote (\") that it does not close. Close it, and write a \
                 quote inside a cell as \"\""
            )));
        }
        let rows = rows(&text, separator).filter(|row| row.line >= first_line);
        let rows: Vec<_> = rows.take(MAX_ROWS + 1).collect();
        match rows.len() {
            0 => {
                Err(Unreadable(format!("it has no rows below the header on line {}", header.line)))
            }
            1..=MAX_ROWS => Ok(Self { header, rows }),
            _ => Err(Unreadable(format!("it has more than {MAX_ROWS} rows. Split it"))),
        }
    }
}

/// The header is the row that names the most fields, under whichever separator.
fn find_header(text: &str, choices: &[Choice]) -> Result<(u8, Row), Unreadable> {
    let top = &text[..text.floor_char_boundary(HEADER_WITHIN_BYTES)];
    let (mut best, mut best_score) = (None, 0);
    for separator in SEPARATORS {
        for row in rows(&check_quotes(top, separator).0, separator).take(HEADER_WITHIN_ROWS) {
            let score = header_score(&row, choices);
            if score > best_score {
                (best, best_score) = (Some((separator, row)), score);
            }
        }
    }
    best.ok_or_else(|| no_header(top))
}

fn no_header(top: &str) -> Unreadable {
    let candidates = SEPARATORS.iter().flat_map(|separator| rows(top, *separator).take(10));
    Unreadable(match candidates.min_by_key(|row| std::cmp::Reverse(row.cells.len())) {
        None => "it is empty".into(),
        Some(row) => format!(
            "no column of SKUs was found. Line {} has {}. Name the column with --column \
             sku=HEADER or by its position, as in --column sku=#1, or add a header such as \
             sku,quantity",
            row.line,
            list(row.cells.iter())
        ),
    })
}

/// The rows that are not blank. The parser's own line numbers miss lone CRs and blank lines.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let (mut counted, mut line) = (0, 1);
    // Text in memory, in rows of any length, leaves the parser nothing to fail on.
    let records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let numbered = records.map(move |cells| {
        let rest = &text[cells.position().map_or(0, |position| position.byte() as usize)..];
        let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
        line += line_breaks(&text[counted..start]);
        counted = start;
        Row { line, cells }
    });
    numbered.filter(|row| !row.is_blank_from(0))
}

pub fn line_breaks(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

/// Drops the spaces before opening quotes, which the parser would take for an unquoted cell. Also
/// finds the first line with an unclosed quote, which would silently swallow the rows after it.
fn check_quotes(text: &str, separator: u8) -> (String, Option<usize>) {
    let ends_cell = [char::from(separator), '\r', '\n'];
    let (mut tidy, mut rest, mut runaway) = (String::with_capacity(text.len()), text, None);
    while let Some((before, after)) = rest.split_once('"') {
        let unpadded = before.trim_end_matches(' ');
        if !(unpadded.ends_with(ends_cell) || unpadded.is_empty() && tidy.is_empty()) {
            tidy.extend([before, "\""]);
            rest = after;
            continue;
        }
        tidy.extend([unpadded, "\""]);
        let end = closing_quote(after);
        let (cell, following) = after.split_at(end.map_or(after.len(), |end| end + 1));
        let following = match following.trim_start_matches(' ') {
            next if next.is_empty() || next.starts_with(ends_cell) => Ok(next),
            _ => Err(following),
        };
        if end.is_none() || following.is_err() && cell.contains(['\r', '\n']) {
            runaway = runaway.or_else(|| Some(1 + line_breaks(&tidy)));
        }
        tidy.push_str(cell);
        rest = following.unwrap_or_else(|more_text| more_text);
    }
    (tidy + rest, runaway)
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut at = text.find('"')?;
    while text[at + 1..].starts_with('"') {
        at += 2 + text[at + 2..].find('"')?;
    }
    Some(at)
}
