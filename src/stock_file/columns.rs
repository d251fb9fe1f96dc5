//! Which column of a file holds what, and for which location.

use unicode_normalization::UnicodeNormalization;

use super::{
    Options, Unreadable, count_column,
    headers::{Field, HEADERS, Keys, candidates, is_taken, key, list, only_column, price_currency},
    layout::Layout,
    row::Row,
    table::Table,
};
use crate::domain::Currency;

pub struct Columns {
    places: [Option<usize>; HEADERS.len()],
    pub layout: Layout,
    /// The currency that the price's header names.
    pub currency: Option<Currency>,
    /// In a file with a row for each location, the one to read, as `fold` writes it.
    pub location: Option<String>,
}

impl Columns {
    pub fn find(table: &Table, options: &Options) -> Result<Self, Unreadable> {
        let header = &table.header;
        let (keys, choices) = (Keys::of(header), &options.columns[..]);
        let is_chosen = |field| choices.iter().any(|choice| choice.field == field);
        let is_taken = |at| is_taken(at, header, &keys, choices);
        let layout = Layout::of(&keys);
        let mut by_column = layout.location_columns(table, &keys);
        by_column.retain(|(_, at)| !is_taken(*at));
        let mut places = [None; HEADERS.len()];
        for (field, ..) in HEADERS {
            let mut found = candidates(field, header, &keys, choices);
            if !is_chosen(field) {
                if field == Field::Quantity && by_column.is_empty() {
                    found = count_column::choose(table, &keys, found, is_taken)?;
                }
                // A location may be called anything, such as "Warehouse" or "Stock".
                found.retain(|at| by_column.iter().all(|(_, location)| location != at));
            }
            places[field as usize] = only_column(field, &found, header, choices)?;
        }
        if is_chosen(Field::Price) && !is_chosen(Field::SalePrice) {
            places[Field::SalePrice as usize] = None;
        }
        let currency = places[Field::Price as usize].and_then(|at| price_currency(&keys[at]));
        let mut columns = Self { places, layout, currency, location: None };

        let wanted = options.location.as_deref();
        if columns.place(Field::Location).is_some() {
            columns.location = columns.row_location(table, wanted)?;
        } else if columns.place(Field::Quantity).is_none()
            && !is_chosen(Field::Quantity)
            && !by_column.is_empty()
        {
            let (location, at) = choose_location(&by_column, wanted, "")?;
            columns.places[Field::Quantity as usize] = Some(at);
            if !is_chosen(Field::LocationPrice) && !is_chosen(Field::Price) {
                columns.places[Field::LocationPrice as usize] =
                    keys.find(&format!("price{}", key(location)));
            }
        } else if wanted.is_some() {
            return Err(Unreadable(
                "it has no locations. Leave out --location, or add --column location=HEADER".into(),
            ));
        }
        if !is_chosen(Field::Quantity) {
            columns.check_counts_are_not_missed(table)?;
        }
        if !is_chosen(Field::PerBuyerLimit) {
            columns.check_limit_is_not_missed(header)?;
        }
        Ok(columns)
    }

    pub fn place(&self, field: Field) -> Option<usize> {
        self.places[field as usize]
    }

    pub fn used(&self) -> impl Iterator<Item = (Field, usize)> {
        HEADERS.iter().filter_map(|(field, ..)| Some((*field, self.place(*field)?)))
    }

    pub fn ignored<'a>(&self, header: &'a Row) -> Vec<&'a str> {
        let own = self.layout.columns();
        let is_used = |at| self.places.contains(&Some(at)) || own.contains(&Some(at));
        let unused = (0..header.cells.len()).filter(|at| !is_used(*at));
        unused.map(|at| header.cell(Some(at))).filter(|name| !name.is_empty()).collect()
    }

    fn row_location(
        &self,
        table: &Table,
        wanted: Option<&str>,
    ) -> Result<Option<String>, Unreadable> {
        let place = self.place(Field::Location);
        let mut seen = foldhash::HashSet::default();
        let items = table.rows.iter().filter(|row| !row.cell(self.place(Field::Sku)).is_empty());
        let names = items.map(|row| row.cell(place));
        let names = names.filter(|name| !name.is_empty() && *name != table.header.cell(place));
        let names: Vec<_> =
            names.filter(|name| seen.insert(fold(name))).map(|name| (name, 0)).collect();
        if names.is_empty() && wanted.is_none() {
            return Ok(None);
        }
        let otherwise = ", or take every row with --column location=";
        Ok(Some(fold(choose_location(&names, wanted, otherwise)?.0)))
    }

    /// A mistyped header must not mean "no limit".
    fn check_limit_is_not_missed(&self, header: &Row) -> Result<(), Unreadable> {
        if self.place(Field::PerBuyerLimit).is_some() || self.layout.is_another_shops() {
            return Ok(());
        }
        let hints = |name: &&str| {
            ["limit", "perbuyer", "percustomer"].iter().any(|hint| key(name).contains(hint))
        };
        let Some(name) = self.ignored(header).into_iter().find(hints) else { return Ok(()) };
        Err(Unreadable(format!(
            "the column \"{name}\" on line {} may be a limit for each buyer. Read it with --column \
             per_buyer_limit=\"{name}\", or ignore it with --column per_buyer_limit=",
            header.line
        )))
    }

    /// A header that is not recognised must not turn into items with no stock.
    fn check_counts_are_not_missed(&self, table: &Table) -> Result<(), Unreadable> {
        if self.place(Field::Quantity).is_some() {
            return Ok(());
        }
        let header = &table.header;
        let is_unnamed = |at: &usize| {
            header.cell(Some(*at)).is_empty()
                && !self.places.contains(&Some(*at))
                && table.rows.iter().any(|row| !row.cell(Some(*at)).is_empty())
        };
        let unnamed = (0..header.cells.len()).filter(is_unnamed).map(|at| header.name(at));
        let unnamed: Vec<_> = unnamed.collect();
        let mut ignored = self.ignored(header);
        ignored.extend(unnamed.iter().map(String::as_str));
        if ignored.is_empty() {
            return Ok(());
        }
        Err(Unreadable(format!(
            "no column of counts was found among {} on line {}. Name it with --column \
             quantity=HEADER, or import no counts with --column quantity=",
            list(ignored),
            header.line
        )))
    }
}

/// The form that two spellings of one location share.
pub fn fold(name: &str) -> String {
    name.trim().nfkc().flat_map(char::to_lowercase).collect()
}

fn choose_location<'a>(
    locations: &[(&'a str, usize)],
    wanted: Option<&str>,
    otherwise: &str,
) -> Result<(&'a str, usize), Unreadable> {
    let names = list(locations.iter().map(|(name, _)| *name));

    match (wanted, locations) {
        (None, [only]) => Ok(*only),
        (None, _) => Err(Unreadable(format!(
            "it has counts for {} locations: {names}. Choose one with --location NAME{otherwise}",
            locations.len()
        ))),
        (Some(wanted), _) => {
            let found = locations.iter().find(|(name, _)| fold(name) == fold(wanted));
            let missing = || format!("it has no location \"{wanted}\". Its locations: {names}");
            found.copied().ok_or_else(|| Unreadable(missing()))
        }
    }
}
