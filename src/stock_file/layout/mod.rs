//! What is particular to each shop's exports.

mod woocommerce;

use foldhash::HashSet;

use self::woocommerce::WooCommerce;
use super::{
    headers::{Field, Keys, candidates, is_sellable},
    number,
    row::Row,
    table::Table,
};

/// Whose export a file is, with the places of the columns that only that shop has.
pub enum Layout {
    Plain,
    Stockade { held: usize, sold: usize, total: usize, short: Option<usize> },
    Shopify { handle: usize, options: Vec<usize>, tracker: Option<usize>, status: Option<usize> },
    WooCommerce(WooCommerce),
    Magento { status: usize },
    Square { variation: Option<usize>, archived: Option<usize> },
    Etsy,
}

const NOT_STOCKED: &str = "not stocked";
const SQUARE_COUNT: &str = "currentquantity";

impl Layout {
    pub fn of(keys: &Keys) -> Self {
        let find = |names: &[&str]| names.iter().find_map(|name| keys.find(name));
        if let Some(handle) = find(&["handle", "urlhandle"]) {
            let options = ["option1value", "option2value", "option3value"];
            let options = options.iter().filter_map(|name| keys.find(name)).collect();
            let tracker = find(&["variantinventorytracker", "inventorytracker"]);
            Self::Shopify { handle, options, tracker, status: keys.find("status") }
        } else if let Some(columns) = WooCommerce::of(keys) {
            Self::WooCommerce(columns)
        } else if let Some(status) = keys.find("sourcecode").and(keys.find("status")) {
            Self::Magento { status }
        } else if keys.iter().any(|key| key.starts_with(SQUARE_COUNT)) {
            Self::Square { variation: keys.find("variationname"), archived: keys.find("archived") }
        } else if keys.find("variation1type").is_some() {
            Self::Etsy
        } else if let [Some(_), Some(held), Some(sold), Some(total)] =
            ["quantity", "held", "sold", "total"].map(|name| keys.find(name))
        {
            Self::Stockade { held, sold, total, short: keys.find("short") }
        } else {
            Self::Plain
        }
    }

    /// Such a file is as its shop keeps it, with products that have no SKU or are oversold. In a
    /// file that a person wrote, those are mistakes.
    pub fn is_another_shops(&self) -> bool {
        !matches!(self, Self::Plain | Self::Stockade { .. })
    }

    /// The columns that it reads itself.
    pub fn columns(&self) -> Vec<Option<usize>> {
        match *self {
            Self::Plain | Self::Etsy => Vec::new(),
            Self::Stockade { held, sold, total, short } => {
                vec![Some(held), Some(sold), Some(total), short]
            }
            Self::Shopify { handle, ref options, tracker, status } => {
                options.iter().copied().map(Some).chain([Some(handle), tracker, status]).collect()
            }
            Self::WooCommerce(ref shop) => shop.columns(),
            Self::Magento { status } => vec![Some(status)],
            Self::Square { variation, archived } => vec![variation, archived],
        }
    }

    /// The name and place of each location, in a file that has a column of counts for each.
    pub fn location_columns<'a>(&self, table: &'a Table, keys: &Keys) -> Vec<(&'a str, usize)> {
        let header = &table.header;
        let columns = (0..keys.len()).map(|at| (header.cell(Some(at)), at));
        match self {
            Self::Square { .. } => columns
                .filter(|(_, at)| keys[*at].starts_with(SQUARE_COUNT))
                .map(|(name, at)| (name.splitn(3, [' ', '_']).nth(2).unwrap_or(name), at))
                .collect(),
            Self::Shopify { .. } if ends_in_locations(header, keys) => {
                let own = ["handle", "urlhandle", "title", "sku", "hscode", "coo", ""];
                let is_own = |key: &str| own.contains(&key) || key.starts_with("option");
                columns.filter(|(_, at)| !is_own(&keys[*at]) && !is_text(table, *at)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A column of the row that should say yes or no, and says something else.
    pub fn unclear_flag(&self, row: &Row) -> Option<usize> {
        let flags = match *self {
            Self::WooCommerce(ref shop) => shop.flags(),
            Self::Square { archived, .. } => [archived, None],
            _ => return None,
        };
        flags.into_iter().find(|at| !row.cell(*at).is_empty() && row.flag(*at).is_none())?
    }

    /// The lines of products that the shop does not offer: drafts, and archived ones.
    pub fn unpublished_lines(&self, table: &Table, sku: Option<usize>) -> HashSet<usize> {
        let lines = |test: &dyn Fn(&Row) -> bool| {
            table.rows.iter().filter(|row| test(row)).map(|row| row.line).collect()
        };
        match *self {
            // Only a product's first row has its status.
            Self::Shopify { handle, status, .. } => {
                let is_hidden = |row: &&Row| {
                    ["draft", "archived"]
                        .iter()
                        .any(|word| row.cell(status).eq_ignore_ascii_case(word))
                };
                let hidden = table.rows.iter().filter(is_hidden);
                let hidden: HashSet<_> = hidden.map(|row| row.cell(Some(handle))).collect();
                lines(&|row| hidden.contains(row.cell(Some(handle))))
            }
            Self::WooCommerce(ref shop) => shop.unpublished_lines(table, sku).into_iter().collect(),
            Self::Square { archived, .. } => lines(&|row| row.flag(archived) == Some(true)),
            _ => HashSet::default(),
        }
    }

    /// In Stockade's own export, `quantity` is the units available, and an import counts held ones
    /// too. So this gives the unsold units of a row, if its counts are still as they were exported.
    /// A `quantity` that someone has typed over is a new count of the unsold units already.
    pub fn unsold_as_exported(&self, row: &Row, available: i64) -> Option<i64> {
        let Self::Stockade { held, sold, total, short } = *self else { return None };
        let count = |column| number::parse(row.cell(Some(column)), 0, None).ok().map(i128::from);
        let promised = count(held)? - short.map_or(Some(0), count)?;
        let is_as_exported = i128::from(available) + count(held)? + count(sold)? == count(total)?;
        is_as_exported.then(|| available.saturating_add(promised as i64).max(0))
    }

    /// Why a row is no item with stock of its own. `count` is `None` if the file has no counts.
    pub fn reason_to_skip(
        &self,
        row: &Row,
        sku: &str,
        count: Option<&str>,
        price: &str,
    ) -> Option<&'static str> {
        const UNTRACKED: &str = "its stock is not tracked";
        let count_is = |word: &str| count.is_some_and(|count| count.eq_ignore_ascii_case(word));
        let is_bare = sku.is_empty() && count.is_none_or(str::is_empty);
        match self {
            Self::Shopify { .. } if is_bare && price.is_empty() => {
                Some("it has no variant, only an image or a title")
            }
            Self::Shopify { .. } if count_is(NOT_STOCKED) => {
                Some("it is not stocked at this location")
            }
            Self::Shopify { tracker: tracker @ Some(_), .. }
                if row.cell(*tracker).is_empty() && (count_is("") || count_is("0")) =>
            {
                Some(UNTRACKED)
            }
            Self::WooCommerce(shop) if shop.is_parent(row) => Some("it is a parent product"),
            Self::WooCommerce(_) if count_is("parent") => {
                Some("its stock is counted on its parent")
            }
            Self::WooCommerce(_) if count_is("") => Some(UNTRACKED),
            Self::Magento { status }
                if row.cell(Some(*status)) == "0" && !count.is_some_and(is_zero) =>
            {
                Some("it is marked out of stock, whatever its count")
            }
            Self::Square { .. } if is_bare => Some("it has neither a SKU nor a count"),
            _ if sku.is_empty() && self.is_another_shops() => Some("it has no SKU"),
            _ => None,
        }
    }

    /// What the rows of one product share, where only the first of them has its title.
    pub fn product<'a>(&self, row: &'a Row) -> Option<&'a str> {
        match self {
            Self::Shopify { handle, .. } => Some(row.cell(Some(*handle))),
            _ => None,
        }
    }

    /// What tells a row from its product's others, such as a size and a colour.
    pub fn variant(&self, row: &Row) -> String {
        let (places, placeholder) = match self {
            Self::Shopify { options, .. } => (&options[..], "Default Title"),
            Self::Square { variation, .. } => (variation.as_slice(), "Regular"),
            _ => return String::new(),
        };
        let words = places.iter().map(|at| row.cell(Some(*at)));
        words.filter(|word| !["", placeholder].contains(word)).collect::<Vec<_>>().join(" / ")
    }

    /// Whether a price cell says that the price is set at the till.
    pub fn means_no_price(&self, cell: &str) -> bool {
        matches!(self, Self::Square { .. }) && cell.eq_ignore_ascii_case("variable")
    }
}

/// Shopify's export of products has prices, and one of inventory by row has states such as
/// `Available`. The third kind has a column for each location, after `HS Code` and `COO`.
fn ends_in_locations(header: &Row, keys: &Keys) -> bool {
    let is_of_another_kind = |key: &String| {
        key.contains("price") || key.contains("onhand") || key == "location" || is_sellable(key)
    };
    !keys.iter().any(is_of_another_kind)
        && (keys.find("coo").is_some() || candidates(Field::Quantity, header, keys, &[]).is_empty())
}

/// Whether a column has words and no count, as one of remarks does.
fn is_text(table: &Table, column: usize) -> bool {
    let is_count = |cell: &str| {
        cell.eq_ignore_ascii_case(NOT_STOCKED)
            || number::parse(cell, 0, None) != Err(number::Fault::NotANumber)
    };
    let mut cells = table.rows.iter().map(|row| row.cell(Some(column)));
    cells.clone().any(|cell| !cell.is_empty()) && !cells.any(is_count)
}

fn is_zero(count: &str) -> bool {
    count.chars().all(|c| "0.,".contains(c))
}
