//! The fields of an item, and the headers that name them.

use std::{fmt, str::FromStr};

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::{Unreadable, table::Row};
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
    Currency,
    PerBuyerLimit,
    Sale,
    StartsAt,
    EndsAt,
    Location,
}

/// Each field's usual headers, as `key` writes them, and those that will do if there is none.
#[rustfmt::skip]
pub const HEADERS: [(Field, &str, &str); 11] = [
    (Field::Sku, "sku variantsku",
     "skucode productsku itemsku sellersku productcode itemcode itemnumber artikelnummer 货号 商品编码 商家编码"),
    (Field::Name, "name",
     "title itemname productname producttitle bezeichnung artikelname nom nombre 名称 商品名称 商品名"),
    (Field::Quantity,
     "quantity qty stock available availablenoteditable availablequantity quantityavailable \
      stockquantity stockqty inventoryquantity variantinventoryqty menge bestand lagerbestand \
      quantité cantidad 库存 库存数量 数量 在庫数",
     "count units inventory instock onhand onhandcurrent quantityonhand"),
    (Field::Price, "price variantprice regularprice preis prix precio 价格 価格",
     "unitprice retailprice sellingprice 单价 售价"),
    (Field::SalePrice, "saleprice", ""),
    (Field::Currency, "currency currencycode währung devise moneda 币种 货币", ""),
    (Field::PerBuyerLimit, "perbuyerlimit",
     "limit buyerlimit limitperbuyer limitpercustomer maxperbuyer maxpercustomer purchaselimit 限购"),
    (Field::Sale, "sale saleid", ""),
    (Field::StartsAt, "startsat", ""),
    (Field::EndsAt, "endsat", ""),
    (Field::Location, "location sourcecode", "warehouse"),
];

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// `FIELD=HEADER` reads a field from that column, and `FIELD=` from none.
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
    let keys: Vec<_> = row.cells.iter().map(key).collect();
    let is_named = |field| !candidates(field, row, &keys, choices).is_empty();
    let named = HEADERS.iter().filter(|(field, ..)| is_named(*field)).count();
    if is_named(Field::Sku) { named } else { 0 }
}

fn candidates(field: Field, header: &Row, keys: &[String], choices: &[Choice]) -> Vec<usize> {
    let matching = |test: &dyn Fn(usize) -> bool| (0..keys.len()).filter(|at| test(*at)).collect();
    let or_else = |first: Vec<usize>, second| if first.is_empty() { second } else { first };
    match choices.iter().rfind(|choice| choice.field == field) {
        Some(choice) if choice.header.is_empty() => Vec::new(),
        Some(choice) => or_else(
            matching(&|at| header.cell(Some(at)) == choice.header),
            matching(&|at| !keys[at].is_empty() && keys[at] == key(&choice.header)),
        ),
        None => {
            let is_taken = |at: usize| choices.iter().any(|choice| key(&choice.header) == keys[at]);
            let among = |names: &str, at: usize| {
                let bare = if price_currency(&keys[at]).is_some() { "price" } else { &keys[at] };
                // WooCommerce's "In stock?" is a yes or a no.
                let is_question = header.cell(Some(at)).ends_with('?');
                names.split_whitespace().any(|name| name == bare) && !is_question && !is_taken(at)
            };
            let (_, usual, fallback) = HEADERS[field as usize];
            or_else(matching(&|at| among(usual, at)), matching(&|at| among(fallback, at)))
        }
    }
}

/// The currency of a header such as "Price (EUR)".
pub fn price_currency(key: &str) -> Option<Currency> {
    let (_, usual, fallback) = HEADERS[Field::Price as usize];
    let mut names = usual.split_whitespace().chain(fallback.split_whitespace());
    names.find_map(|name| key.strip_prefix(name)?.parse().ok())
}

/// The column that holds a field, if any does.
pub fn only_column(
    field: Field,
    header: &Row,
    keys: &[String],
    choices: &[Choice],
) -> Result<Option<usize>, Unreadable> {
    let choice = choices.iter().rfind(|choice| choice.field == field);
    match (&candidates(field, header, keys, choices)[..], choice) {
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
