//! One row of a file's cells.

use csv::StringRecord;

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

    pub fn says_yes(&self, column: Option<usize>) -> bool {
        ["1", "1.0", "y", "yes", "true"]
            .iter()
            .any(|yes| self.cell(column).eq_ignore_ascii_case(yes))
    }

    pub fn is_blank_from(&self, column: usize) -> bool {
        self.cells.iter().skip(column).all(|cell| cell.trim().is_empty())
    }
}
