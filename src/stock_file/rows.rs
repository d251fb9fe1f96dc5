//! From rows of cells to items, with every fault of every row.

use std::{borrow::Cow, fmt::Display, str::FromStr};

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use super::{
    Entry, Field, Note, Options, StockFile,
    columns::{Columns, fold},
    guard::{is_rounded_number, is_spreadsheet_error, is_total, unguard},
    layout::Layout,
    number::{self, DecimalMark, Fault},
    price::{NO_CURRENCY, parse_price},
    row::Row,
    table::Table,
};
use crate::domain::{Count, Label, Limit, Money, Sku};

const NUMBERS: [Field; 4] = [Field::Quantity, Field::Price, Field::SalePrice, Field::LocationPrice];

pub fn read(table: &Table, columns: &Columns, options: &Options) -> StockFile {
    let header = &table.header;
    let used = columns.used().map(|(field, at)| (field, header.name(at)));
    let file = StockFile {
        columns: used.collect(),
        ignored_columns: columns.ignored(header).into_iter().map(Into::into).collect(),
        ..StockFile::default()
    };
    let narrowest = table.rows.iter().map(|row| row.cells.len()).min().unwrap_or(0);
    let decimal = options.decimal.or_else(|| {
        let places = NUMBERS.map(|field| columns.place(field));
        number::shown_mark(table.rows.iter().flat_map(|row| places.map(|at| row.cell(at))))
    });
    let unpublished = match options.include_unpublished {
        true => HashSet::default(),
        false => columns.layout.unpublished_lines(table, columns.place(Field::Sku)),
    };
    let (titles, lines, bad_skus) = Default::default();
    let mut reader = Reader {
        table,
        columns,
        options,
        decimal,
        unpublished,
        narrowest,
        titles,
        lines,
        bad_skus,
        file,
    };
    table.rows.iter().for_each(|row| reader.read(row));
    reader.finish()
}

struct Reader<'a> {
    table: &'a Table,
    columns: &'a Columns,
    options: &'a Options,
    /// As the options name it, or as the file's own numbers show it.
    decimal: Option<DecimalMark>,
    /// The lines of drafts and archived products.
    unpublished: HashSet<usize>,
    /// The fewest cells that a row has.
    narrowest: usize,
    /// Each product's title, for its rows that leave it out.
    titles: HashMap<&'a str, &'a str>,
    /// Where each SKU was first seen, whatever its letter case.
    lines: HashMap<String, usize>,
    /// The same for the SKUs of bad lines.
    bad_skus: HashMap<String, usize>,
    file: StockFile,
}

impl<'a> Reader<'a> {
    fn finish(mut self) -> StockFile {
        let doubt = |entry: &Entry| {
            let (sku, other) = (&entry.sku, self.bad_skus.get(&entry.sku.folded())?);
            Some(Note { line: entry.line, cause: format!("{sku} is on line {other} too") })
        };
        if !self.bad_skus.is_empty() {
            self.file.doubtful = self.file.entries.iter().filter_map(doubt).collect();
        }
        self.file
    }

    fn read(&mut self, row: &'a Row) {
        let title = self.cell(row, Field::Name);
        if let Some(product) = self.columns.layout.product(row).filter(|_| !title.is_empty()) {
            self.titles.insert(product, title);
        }
        if let Some(what) = self.non_data_kind(row) {
            return self.skip(row, what);
        }
        if let Err(cause) = self.check_width(row) {
            return self.fault(row, cause);
        }
        let [sku, price, location] =
            [Field::Sku, Field::Price, Field::Location].map(|field| self.cell(row, field));
        let wanted = self.columns.location.as_ref();
        if !location.is_empty() && wanted.is_some_and(|wanted| *wanted != fold(location)) {
            return;
        }
        let count = self.columns.place(Field::Quantity).map(|at| row.cell(Some(at)));
        match self.columns.layout.reason_to_skip(row, sku, count, price) {
            Some(reason) if sku.is_empty() => self.skip(row, reason),
            Some(reason) => self.skip(row, format!("{sku}: {reason}")),
            None if self.unpublished.contains(&row.line) => {
                self.skip(row, format!("{sku}: it is unpublished or archived"));
            }
            None if self.columns.used().all(|(_, at)| row.cell(Some(at)).is_empty()) => {
                self.skip(row, "it has nothing in the columns that are read");
            }
            None if location.is_empty() && wanted.is_some() => {
                self.fault(row, "it has no location")
            }
            None => self.read_entry(row),
        }
    }

    /// What a row is, if it is one of those that people and programs put around the data.
    fn non_data_kind(&self, row: &Row) -> Option<&'static str> {
        let (header, first, sku) =
            (&self.table.header, row.cell(Some(0)), self.cell(row, Field::Sku));
        let is_last = self.table.rows.last().is_some_and(|last| last.line == row.line);
        let is_short = row.cells.len() < header.cells.len();
        // A SKU may begin with # too, and so does each of Square's handles.
        let is_comment = first.starts_with("# ") && row.is_blank_from(1)
            || first.starts_with('#') && is_short && self.check_width(row).is_err();
        if is_comment || first.starts_with("```") && is_short {
            Some("it is a comment")
        } else if is_last && (is_total(sku) || sku.is_empty() && is_total(first)) {
            Some("it is a row of totals")
        } else {
            row.cells.iter().eq(&header.cells).then_some("it repeats the header")
        }
    }

    /// A cell too many or too few moves the others under the wrong headers.
    fn check_width(&self, row: &Row) -> Result<(), String> {
        let (cells, headers) = (row.cells.len(), self.table.header.cells.len());
        let fix = if self.columns.used().any(|(_, at)| at >= cells) {
            "Give it a separator for each empty cell"
        } else if !row.is_blank_from(headers)
            || cells > headers.max(self.narrowest) && may_have_split_number(row)
        {
            "Put quotes around a value that has the separator in it"
        } else {
            return Ok(());
        };
        let start = row.cell(Some(0));
        Err(format!(
            "the header has {headers} cells, but this row (\"{start:.60}\") has {cells}. {fix}"
        ))
    }

    fn read_entry(&mut self, row: &Row) {
        if let Some(at) = self.columns.layout.unclear_flag(row) {
            let (header, cell) = (self.table.header.name(at), row.cell(Some(at)));
            self.fault(row, format!("{header} \"{cell:.60}\" is neither a yes nor a no"));
        }
        let sku = self.sku(row);
        let name = self.name(row);
        let quantity = self.quantity(row);
        let price = self.price(row);
        let per_buyer_limit = self.limit(row);
        let sale = self.parsed(row, Field::Sale);
        let starts_at = self.parsed(row, Field::StartsAt);
        let ends_at = self.parsed(row, Field::EndsAt);
        let line = row.line;
        let is_sound = self.file.faults.last().is_none_or(|fault| fault.line != line);
        if let Some(sku) = sku.filter(|_| is_sound) {
            let entry = Entry {
                line,
                sku,
                name,
                quantity,
                price,
                per_buyer_limit,
                sale,
                starts_at,
                ends_at,
            };
            self.file.entries.push(entry);
        }
    }

    fn sku(&mut self, row: &Row) -> Option<Sku> {
        let cell = self.cell(row, Field::Sku);
        if cell.is_empty() {
            self.fault(row, "it has no SKU");
        } else if is_rounded_number(cell) {
            let fault = "is a barcode that a spreadsheet has mangled. Format the column as text, \
                         and enter it again";
            return self.check(row, Field::Sku, Err(fault));
        } else if is_spreadsheet_error(cell) {
            return self.check(row, Field::Sku, Err("is a spreadsheet's error. Mend its formula"));
        }
        let sku: Sku = match cell.strip_prefix('\'') {
            // Stockade's own export has one SKU to a row, whatever is in it.
            _ if !cell.contains(',') || matches!(self.columns.layout, Layout::Stockade { .. }) => {
                self.parsed(row, Field::Sku)?
            }
            Some(whole) => self.check(row, Field::Sku, whole.parse())?,
            None => {
                let fault = "looks like several SKUs. Give each its own row and count, or if it is \
                             one SKU, put an apostrophe before it";
                return self.check(row, Field::Sku, Err(fault));
            }
        };
        let first = *self.lines.entry(sku.folded()).or_insert(row.line);
        let duplicate = || format!("is a duplicate of line {first}. Keep one row for each item");
        self.check(row, Field::Sku, if first == row.line { Ok(sku) } else { Err(duplicate()) })
    }

    fn name(&mut self, row: &Row) -> Option<Label> {
        let layout = &self.columns.layout;
        let title = match layout.product(row).and_then(|product| self.titles.get(product)) {
            Some(title) => text(title),
            None => text(row.untrimmed(self.columns.place(Field::Name))),
        };
        let name = match layout.variant(row) {
            _ if title.is_empty() => return None,
            variant if variant.is_empty() => title.parse(),
            variant => format!("{title} - {variant}").parse(),
        };
        self.check(row, Field::Name, name)
    }

    fn quantity(&mut self, row: &Row) -> Option<Count> {
        let (layout, cell) = (&self.columns.layout, self.cell(row, Field::Quantity));
        if layout.is_another_shops() && number::parse(cell, 0, self.decimal) == Err(Fault::Negative)
        {
            self.adjust(
                row,
                format!("its count is {}, which is read as 0", cell.trim_matches('\'')),
            );
            return Count::try_from(0).ok();
        }
        let count: Count = self.whole_number(row, Field::Quantity)?;
        match layout.unsold_as_exported(row, count.get()).filter(|_| !self.options.counts_are_added)
        {
            Some(unsold) => self.check(row, Field::Quantity, Count::try_from(unsold)),
            None => Some(count),
        }
    }

    fn limit(&mut self, row: &Row) -> Option<Limit> {
        let given = self.whole_number(row, Field::PerBuyerLimit);
        // Naming a column for the limit, or none, overrules the shop's own mark.
        let is_chosen =
            self.options.columns.iter().any(|choice| choice.field == Field::PerBuyerLimit);
        match &self.columns.layout {
            Layout::WooCommerce(shop) if !is_chosen && shop.is_sold_individually(row) => {
                given.or(Limit::try_from(1).ok())
            }
            _ => given,
        }
    }

    /// Whether the row has a sale price that applies now.
    fn is_discounted(&mut self, row: &Row) -> bool {
        if self.cell(row, Field::SalePrice).is_empty() {
            return false;
        }
        let Layout::WooCommerce(shop) = &self.columns.layout else { return true };
        match shop.reason_for_no_discount(row, self.options.now) {
            Ok(None) => return true,
            Ok(Some(reason)) => self.adjust(row, format!("{reason}, so it has its regular price")),
            Err(cause) => self.fault(row, cause),
        }
        false
    }

    fn whole_number<T: TryFrom<i64, Error = String>>(
        &mut self,
        row: &Row,
        field: Field,
    ) -> Option<T> {
        let cell = Some(self.cell(row, field)).filter(|cell| !cell.is_empty())?;
        let number = number::parse(cell, 0, self.decimal).map_err(|fault| fault.explain(cell));
        self.check(row, field, number.and_then(T::try_from))
    }

    fn price(&mut self, row: &Row) -> Option<Money> {
        let discount = self.is_discounted(row).then_some(Field::SalePrice);
        let is_given = |field: &Field| !self.cell(row, *field).is_empty();
        let field = discount.or([Field::LocationPrice, Field::Price].into_iter().find(is_given))?;
        let cell =
            Some(self.cell(row, field)).filter(|cell| !self.columns.layout.means_no_price(cell))?;
        let currency = match self.cell(row, Field::Currency) {
            "" => self.columns.currency.or(self.options.currency),
            _ => Some(self.parsed(row, Field::Currency)?),
        };
        match parse_price(cell, currency, self.decimal) {
            // The message leaves the value out, so that the report can join these lines into one.
            Err(fault) if fault == NO_CURRENCY => {
                self.fault(row, format!("the price {fault}"));
                None
            }
            price => self.check(row, field, price),
        }
    }

    fn parsed<T: FromStr<Err: Display>>(&mut self, row: &Row, field: Field) -> Option<T> {
        let cell = Some(self.cell(row, field)).filter(|cell| !cell.is_empty())?;
        self.check(row, field, text(cell).parse())
    }

    fn check<T>(&mut self, row: &Row, field: Field, value: Result<T, impl Display>) -> Option<T> {
        let report = |fault| {
            let header = self.columns.place(field).map(|at| self.table.header.name(at));
            let (header, cell) = (header.unwrap_or_default(), self.cell(row, field));
            self.fault(row, format!("{header} \"{cell:.60}\" {fault}"));
        };
        value.map_err(report).ok()
    }

    fn cell<'r>(&self, row: &'r Row, field: Field) -> &'r str {
        row.cell(self.columns.place(field))
    }

    fn fault(&mut self, row: &Row, cause: impl Into<String>) {
        self.file.faults.push(Note { line: row.line, cause: cause.into() });
        let cell = self.cell(row, Field::Sku);
        let listed = cell.strip_prefix('\'').filter(|_| cell.contains(','));
        if let Ok(sku) = listed.map_or_else(|| text(cell), Into::into).parse::<Sku>() {
            self.bad_skus.entry(sku.folded()).or_insert(row.line);
        }
    }

    fn adjust(&mut self, row: &Row, how: String) {
        let cause = format!("{}: {how}", self.cell(row, Field::Sku));
        self.file.adjusted.push(Note { line: row.line, cause });
    }

    fn skip(&mut self, row: &Row, cause: impl Into<String>) {
        self.file.skipped.push(Note { line: row.line, cause: cause.into() });
    }
}

/// A guarded cell exactly, and any other trimmed and with its accents composed.
fn text(cell: &str) -> Cow<'_, str> {
    match unguard(cell.trim_start()) {
        Some(exact) => exact.into(),
        None if cell.is_ascii() => cell.trim().into(),
        None => cell.trim().nfc().collect(),
    }
}

/// Whether two neighbours could be the halves of `1,200` or `19,50`.
fn may_have_split_number(row: &Row) -> bool {
    let is_digits = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    let mut neighbours = row.cells.iter().zip(row.cells.iter().skip(1));
    neighbours.any(|(left, right)| {
        is_digits(left.trim()) && right.starts_with(|c: char| c.is_ascii_digit())
    })
}
