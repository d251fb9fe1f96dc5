//! Which of several columns of numbers is the count. The units that can be sold win over those on
//! hand, some of which may be promised to others. In doubt, the import asks.

use super::{
    Unreadable,
    headers::{Keys, is_sellable, list},
    number::{self, Fault},
    row::Row,
    table::Table,
};

/// Parts of headers that are not known, but may mean units that can be sold.
const SELLABLE_HINTS: &str = "avail sellable salable verfügbar disponib 可销 可售 可用 可能 有効";
/// Parts of headers of units that are on hand but promised.
const PROMISED_HINTS: &str =
    "reserv committed allocated unavailable réserv 占用 锁定 预留 引当数 引当済";

/// The columns that could be the count: the caller asks if there are several. `general` is those
/// whose header says only that they are a count, such as `Stock`.
pub fn choose(
    table: &Table,
    keys: &Keys,
    general: Vec<usize>,
    is_taken: impl Fn(usize) -> bool,
) -> Result<Vec<usize>, Unreadable> {
    let header = &table.header;
    let columns_where = |test: &dyn Fn(&str) -> bool| -> Vec<_> {
        (0..keys.len()).filter(|at| !is_taken(*at) && test(&keys[*at])).collect()
    };
    let sellable = columns_where(&is_sellable);
    // "Available" may be a yes or a no.
    let (sellable, flags): (Vec<_>, Vec<_>) =
        sellable.into_iter().partition(|at| !is_flag(table, *at));
    if !sellable.is_empty() {
        // With only ones and zeros, it could still be a flag beside the real count.
        let is_clear = sellable.iter().any(|at| has_count_above(table, *at, 1))
            || general.iter().all(|at| keys[*at].contains("onhand"))
            || !general.iter().any(|at| has_count_above(table, *at, 1));
        return Ok(if is_clear { sellable } else { [general, sellable].concat() });
    }
    let [count] = general[..] else { return Ok(general) };

    let hinted = |hints: &str, least| {
        let columns = columns_where(&|key| hints.split_whitespace().any(|hint| key.contains(hint)));
        let is_rival = |at: &usize| *at != count && !flags.contains(at);
        columns.into_iter().filter(is_rival).find(|at| has_count_above(table, *at, least))
    };
    let name = header.name(count);
    if let Some(promised) = hinted(PROMISED_HINTS, 0) {
        return Err(Unreadable(format!(
            "\"{name}\" on line {} may include the units in {}, which cannot be sold. Add a column \
             \"Available\" without them, or take it as it is with --column quantity=\"{name}\"",
            header.line,
            list([header.cell(Some(promised))])
        )));
    }
    Ok(general.into_iter().chain(hinted(SELLABLE_HINTS, 1)).collect())
}

fn is_flag(table: &Table, column: usize) -> bool {
    let is_number =
        |row: &Row| number::parse(row.cell(Some(column)), 0, None) != Err(Fault::NotANumber);
    table.rows.iter().any(|row| row.flag(Some(column)).is_some())
        && !table.rows.iter().any(is_number)
}

fn has_count_above(table: &Table, column: usize, least: i64) -> bool {
    table.rows.iter().any(|row| match number::parse(row.cell(Some(column)), 0, None) {
        Ok(count) => count > least,
        Err(fault) => matches!(fault, Fault::Ambiguous | Fault::Negative),
    })
}
