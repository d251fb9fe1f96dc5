//! WooCommerce's export of products.

use jiff::civil::{Date, DateTime};

use crate::stock_file::{headers::Keys, row::Row, table::Table};

/// The places of its own columns.
pub struct WooCommerce {
    kind: usize,
    id: Option<usize>,
    parent: Option<usize>,
    published: Option<usize>,
    sold_individually: Option<usize>,
    discount_starts: Option<usize>,
    discount_ends: Option<usize>,
}

impl WooCommerce {
    pub fn of(keys: &Keys) -> Option<Self> {
        keys.find("regularprice")?;
        Some(Self {
            kind: keys.find("type")?,
            id: keys.find("id"),
            parent: keys.find("parent"),
            published: keys.find("published"),
            sold_individually: keys.find("soldindividually"),
            discount_starts: keys.find("datesalepricestarts"),
            discount_ends: keys.find("datesalepriceends"),
        })
    }

    pub fn columns(&self) -> Vec<Option<usize>> {
        let Self { kind, published, sold_individually, discount_starts, discount_ends, .. } = *self;
        vec![Some(kind), published, sold_individually, discount_starts, discount_ends]
    }

    pub fn flags(&self) -> [Option<usize>; 2] {
        [self.published, self.sold_individually]
    }

    pub fn is_parent(&self, row: &Row) -> bool {
        let kind = row.cell(Some(self.kind)).to_lowercase();
        kind.starts_with("variable") || kind.starts_with("grouped")
    }

    pub fn is_sold_individually(&self, row: &Row) -> bool {
        row.flag(self.sold_individually) == Some(true)
    }

    /// The lines of drafts and private products, and of their variations.
    pub fn unpublished_lines(&self, table: &Table, sku: Option<usize>) -> Vec<usize> {
        let is_unpublished = |row: &&Row| row.flag(self.published) == Some(false);
        // A variation names its parent by SKU, or as `id:12`.
        let names = |row: &Row| [row.cell(sku).to_owned(), format!("id:{}", row.cell(self.id))];
        let parents = table.rows.iter().filter(is_unpublished).flat_map(names);
        let parents: foldhash::HashSet<_> = parents.filter(|name| !name.is_empty()).collect();
        let is_hidden = |row: &&Row| is_unpublished(row) || parents.contains(row.cell(self.parent));
        table.rows.iter().filter(is_hidden).map(|row| row.line).collect()
    }

    /// Why a row's sale price does not apply at `now`, if it does not. An error is a bad line's cause.
    pub fn reason_for_no_discount(
        &self,
        row: &Row,
        now: DateTime,
    ) -> Result<Option<&'static str>, String> {
        // A day with no time counts whole, so a discount ends as that day does.
        if has_passed(row.cell(self.discount_ends), now, jiff::civil::Time::MAX)? == Some(true) {
            return Ok(Some("its sale price has ended"));
        }
        let started = has_passed(row.cell(self.discount_starts), now, jiff::civil::Time::MIN)?;
        Ok((started == Some(false)).then_some("its sale price has not started"))
    }
}

/// `None` for a blank. A spreadsheet may have rewritten the date as `6/7/2030`, which is taken only
/// if the answer is the same whichever number is the month.
fn has_passed(
    cell: &str,
    now: DateTime,
    usual_time: jiff::civil::Time,
) -> Result<Option<bool>, String> {
    if cell.is_empty() {
        return Ok(None);
    }
    let (day, time) = cell.split_once([' ', 'T']).unwrap_or((cell, ""));
    let time = match time {
        "" => Some(usual_time),
        _ => ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
            .iter()
            .find_map(|format| jiff::civil::Time::strptime(format, time).ok()),
    };
    let day = day.replace(['/', '.'], "-");
    let days = ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y"].map(|format| Date::strptime(format, &day).ok());
    let days = days.into_iter().flatten().filter(|day| day.year() >= 1970);
    let mut answers = days.filter_map(|day| Some(day.to_datetime(time?) <= now));
    match answers.next() {
        Some(answer) if answers.all(|other| other == answer) => Ok(Some(answer)),
        _ => Err(format!(
            "the sale price's date \"{cell:.60}\" is not clear. Write it as 2030-01-31, or ignore \
             sale prices with --column sale_price="
        )),
    }
}
