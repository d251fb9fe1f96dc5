//! One row of a file's cells.

use csv::StringRecord;

use super::number::{self, Fault};

pub struct Row {
    pub line: usize,
    pub cells: StringRecord,
}

impl Row {
    /// Trimmed, and empty if the row or the file has no such column.
    pub fn cell(&self, column: Option<usize>) -> &str {
        self.untrimmed(column).trim()
    }

    pub fn untrimmed(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.cells.get(column)).unwrap_or_default()
    }

    /// What to call a column of the header: its text, or else its position, as in `#2`.
    pub fn name(&self, column: usize) -> String {
        match self.cell(Some(column)) {
            "" => format!("#{}", column + 1),
            text => text.into(),
        }
    }

    /// A cell that says yes or no, in words or as a number. `None` if it is blank or says neither.
    pub fn flag(&self, column: Option<usize>) -> Option<bool> {
        let cell = self.cell(column).to_lowercase();
        let is_among = |words: &str| words.split(' ').any(|word| word == cell);
        match number::parse(&cell, 0, None) {
            Ok(number) => Some(number == 1),
            Err(Fault::Negative) => Some(false),
            _ if is_among("y yes true ja oui 是") => Some(true),
            _ if is_among("n no false nein non 否") => Some(false),
            _ => None,
        }
    }

    pub fn is_blank_from(&self, column: usize) -> bool {
        self.cells.iter().skip(column).all(|cell| cell.trim().is_empty())
    }
}
