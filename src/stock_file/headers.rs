//! The fields of an item, and the headers that name them.

use std::{fmt, str::FromStr};

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::{Unreadable, number, row::Row};
use crate::domain::Currency;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Sku,
    Name,
    Quantity,
    Price,
    /// Replaces the price, in rows that have one.
    SalePrice,
    /// The same, for the chosen location. A sale price comes before it.
    LocationPrice,
    Currency,
    PerBuyerLimit,
    Sale,
    StartsAt,
    EndsAt,
    Location,
}

/// Each field's usual headers, as `key` writes them, and those that will do if there is none.
#[rustfmt::skip]
pub const HEADERS: [(Field, &str, &str); 12] = [
    (Field::Sku, "sku variantsku",
     "skucode productsku itemsku sellersku productcode itemcode itemnumber artikelnummer \
      货号 商品编码 商家编码 商品代码 商品编号 商品コード 商品番号 品番"),
    (Field::Name, "name",
     "title itemname productname producttitle bezeichnung artikelname nom nombre 名称 商品名称 商品名"),
    (Field::Quantity,
     "quantity qty stock stockquantity stockqty inventoryquantity variantinventoryqty menge bestand \
      lagerbestand quantité cantidad 库存 库存数 库存数量 数量 在庫 在庫数",
     "count units inventory instock onhand onhandcurrent quantityonhand qtyonhand stockonhand"),
    (Field::Price, "price variantprice regularprice preis prix precio 价格 価格",
     "unitprice retailprice sellingprice 单价 售价 販売価格 単価"),
    (Field::SalePrice, "saleprice onlinesaleprice", ""),
    (Field::LocationPrice, "", ""),
    (Field::Currency, "currency currencycode währung devise moneda 币种 货币", ""),
    (Field::PerBuyerLimit, "perbuyerlimit",
     "limit buyerlimit limitperbuyer limitpercustomer maxperbuyer maxpercustomer purchaselimit 限购"),
    (Field::Sale, "sale saleid", ""),
    (Field::StartsAt, "startsat", ""),
    (Field::EndsAt, "endsat", ""),
    (Field::Location, "location sourcecode", "warehouse"),
];

/// Headers of units that can be sold, which come before all other headers of a count.
const SELLABLE: &str = "available availablenoteditable availablequantity quantityavailable \
    availableqty qtyavailable availablestock stockavailable availableforsale availabletosell \
    sellable sellablequantity salableqty salablequantity freeqty freetouse afnfulfillablequantity \
    verfügbar verfügbarerbestand disponible 可销数 可销售数 可售数 可售数量 可售库存 可用数 可用数量 \
    可用库存 販売可能数 引当可能数 有効在庫";

pub fn is_sellable(key: &str) -> bool {
    SELLABLE.split_whitespace().any(|name| name == key)
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// `FIELD=HEADER` reads a field from that column, `FIELD=#2` from the second, and `FIELD=` from none.
#[derive(Debug, Clone)]
pub struct Choice {
    pub(super) field: Field,
    header: String,
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fields = HEADERS.map(|(field, ..)| field);
        let choice = text.split_once('=').and_then(|(name, header)| {
            let field = fields.into_iter().find(|field| key(&field.to_string()) == key(name))?;
            Some(Self { field, header: header.trim().into() })
        });
        let names = fields.map(|field| field.to_string()).join(", ");
        choice.ok_or_else(|| format!("must be FIELD=HEADER, where FIELD is one of {names}"))
    }
}

impl Choice {
    /// The columns that it could mean.
    fn columns(&self, header: &Row, keys: &Keys) -> Vec<usize> {
        if self.header.is_empty() {
            return Vec::new();
        }
        let all = || 0..keys.len();
        let exact: Vec<_> = all().filter(|at| header.cell(Some(*at)) == self.header).collect();
        match self.position() {
            _ if !exact.is_empty() => exact,
            Some(position) => all().filter(|at| at + 1 == position).collect(),
            None => {
                let wanted = key(&self.header);
                all().filter(|at| !wanted.is_empty() && keys[*at] == wanted).collect()
            }
        }
    }

    fn position(&self) -> Option<usize> {
        self.header.strip_prefix('#')?.parse().ok()
    }
}

/// The `key` of each cell of a header.
pub struct Keys(Vec<String>);

impl Keys {
    pub fn of(header: &Row) -> Self {
        Self(header.cells.iter().map(key).collect())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|key| key == name)
    }
}

impl std::ops::Deref for Keys {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// A header without its case, spacing and punctuation.
pub fn key(header: &str) -> String {
    header.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Some of the file's words, for a message.
pub fn list<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 25;
    let words = words.into_iter().map(str::trim).filter(|word| !word.is_empty());
    let mut words: Vec<_> = words.take(MOST + 1).map(|word| format!("\"{word:.60}\"")).collect();
    if let Some(excess) = words.get_mut(MOST) {
        *excess = "and more".into();
    }
    words.join(", ")
}

/// How many fields a row names, or 0 if the SKU is not among them.
pub fn header_score(row: &Row, choices: &[Choice]) -> usize {
    let keys = Keys::of(row);
    let is_named = |field| !candidates(field, row, &keys, choices).is_empty();
    let named = HEADERS.iter().filter(|(field, ..)| is_named(*field)).count();
    let sellable = usize::from(keys.iter().any(|key| is_sellable(key)));
    if is_named(Field::Sku) { named + sellable } else { 0 }
}

/// Whether the row that was taken for the header is the first item of a file that has none: its
/// columns were found only by position, and it has a number in it.
pub fn is_data(row: &Row, choices: &[Choice]) -> bool {
    let keys = Keys::of(row);
    let is_known = |(field, ..): &(Field, _, _)| !candidates(*field, row, &keys, &[]).is_empty();
    let is_number =
        |cell: &str| number::parse(cell.trim(), 0, None) != Err(number::Fault::NotANumber);
    choices.iter().all(|choice| choice.header.is_empty() || choice.position().is_some())
        && !HEADERS.iter().any(is_known)
        && row.cells.iter().any(is_number)
}

/// Whether `--column` gives this column to a field.
pub fn is_taken(column: usize, header: &Row, keys: &Keys, choices: &[Choice]) -> bool {
    choices.iter().any(|choice| choice.columns(header, keys).contains(&column))
}

/// The columns that could hold a field.
pub fn candidates(field: Field, header: &Row, keys: &Keys, choices: &[Choice]) -> Vec<usize> {
    if let Some(choice) = choices.iter().rfind(|choice| choice.field == field) {
        return choice.columns(header, keys);
    }
    let among = |names: &str| -> Vec<_> {
        let matches = |at: &usize| {
            let bare = if price_currency(&keys[*at]).is_some() { "price" } else { &keys[*at] };
            // WooCommerce's "In stock?" is a yes or a no.
            let is_question = header.cell(Some(*at)).ends_with('?');
            names.split_whitespace().any(|name| name == bare)
                && !is_question
                && !is_taken(*at, header, keys, choices)
        };
        (0..keys.len()).filter(matches).collect()
    };
    let (_, usual, fallback) = HEADERS[field as usize];
    Some(among(usual)).filter(|found| !found.is_empty()).unwrap_or_else(|| among(fallback))
}

/// The currency of a header such as "Price (EUR)".
pub fn price_currency(key: &str) -> Option<Currency> {
    let (_, usual, fallback) = HEADERS[Field::Price as usize];
    let mut names = usual.split_whitespace().chain(fallback.split_whitespace());
    names.find_map(|name| key.strip_prefix(name)?.parse().ok())
}

/// The one of a field's candidates, if it has any.
pub fn only_column(
    field: Field,
    candidates: &[usize],
    header: &Row,
    choices: &[Choice],
) -> Result<Option<usize>, Unreadable> {
    let choice = choices.iter().rfind(|choice| choice.field == field);
    match (candidates, choice) {
        ([], Some(choice)) if !choice.header.is_empty() => Err(Unreadable(format!(
            "it has no column \"{}\". Line {} has {}",
            choice.header,
            header.line,
            list(header.cells.iter())
        ))),
        (found @ ([] | [_]), _) => Ok(found.first().copied()),
        (several, _) => Err(Unreadable(format!(
            "line {} has several columns that could be the {field}: {}. Choose one with --column \
             {field}=HEADER, or rename the others",
            header.line,
            list(several.iter().map(|at| header.cell(Some(*at))))
        ))),
    }
}
