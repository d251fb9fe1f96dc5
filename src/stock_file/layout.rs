//! What is particular to each shop's exports.

use super::table::Row;

/// The places of the columns that only that shop has.
pub enum Layout {
    Plain,
    Shopify { handle: usize, options: Vec<usize>, tracker: Option<usize> },
    WooCommerce { kind: usize },
    Magento { status: usize },
    Square { variation: Option<usize> },
}

const SQUARE_COUNT: &str = "currentquantity";

impl Layout {
    pub fn of(keys: &[String]) -> Self {
        let find = |names: &[&str]| keys.iter().position(|key| names.contains(&key.as_str()));
        if let Some(handle) = find(&["handle", "urlhandle"]) {
            let options = ["option1value", "option2value", "option3value"];
            let options = options.iter().filter_map(|name| find(&[name])).collect();
            let tracker = find(&["variantinventorytracker", "inventorytracker"]);
            Self::Shopify { handle, options, tracker }
        } else if let Some(kind) = find(&["type"]).filter(|_| find(&["regularprice"]).is_some()) {
            Self::WooCommerce { kind }
        } else if let Some(status) = find(&["sourcecode"]).and(find(&["status"])) {
            Self::Magento { status }
        } else if keys.iter().any(|key| key.starts_with(SQUARE_COUNT)) {
            Self::Square { variation: find(&["variationname"]) }
        } else {
            Self::Plain
        }
    }

    pub fn reads(&self, column: usize) -> bool {
        match self {
            Self::Plain => false,
            Self::Shopify { handle, options, tracker } => {
                *handle == column || options.contains(&column) || *tracker == Some(column)
            }
            Self::WooCommerce { kind: own } | Self::Magento { status: own } => *own == column,
            Self::Square { variation } => *variation == Some(column),
        }
    }

    /// The name and place of each location, in a file that has a column of counts for each.
    pub fn location_columns<'a>(&self, header: &'a Row, keys: &[String]) -> Vec<(&'a str, usize)> {
        let columns = (0..keys.len()).map(|at| (header.cell(Some(at)), at));
        match self {
            Self::Square { .. } => columns
                .filter(|(_, at)| keys[*at].starts_with(SQUARE_COUNT))
                .map(|(name, at)| (name.splitn(3, [' ', '_']).nth(2).unwrap_or(name), at))
                .collect(),
            // An export of products has prices. One of inventory ends in its locations.
            Self::Shopify { .. } if !keys.iter().any(|key| key.contains("price")) => {
                let own = ["handle", "title", "sku", "hscode", "coo", ""];
                let is_own = |key: &str| own.contains(&key) || key.starts_with("option");
                columns.filter(|(_, at)| !is_own(&keys[*at])).collect()
            }
            _ => Vec::new(),
        }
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
            Self::Shopify { .. } if count_is("not stocked") => {
                Some("it is not stocked at this location")
            }
            Self::Shopify { tracker: tracker @ Some(_), .. }
                if row.cell(*tracker).is_empty() && (count_is("") || count_is("0")) =>
            {
                Some(UNTRACKED)
            }
            Self::WooCommerce { kind } => {
                let kind = row.cell(Some(*kind)).to_lowercase();
                if kind.starts_with("variable") || kind.starts_with("grouped") {
                    Some("it is a parent product")
                } else if count_is("parent") {
                    Some("its stock is counted on its parent")
                } else {
                    count_is("").then_some(UNTRACKED)
                }
            }
            Self::Magento { status }
                if row.cell(Some(*status)) == "0" && !count.is_some_and(is_zero) =>
            {
                Some("it is marked out of stock, whatever its count")
            }
            Self::Square { .. } if is_bare => Some("it has neither a SKU nor a count"),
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
            Self::Square { variation } => (variation.as_slice(), "Regular"),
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

fn is_zero(count: &str) -> bool {
    count.chars().all(|c| "0.,".contains(c))
}
