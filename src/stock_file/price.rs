//! Prices in major units, as people read and write them.

use std::fmt;

use super::number::{self, DecimalMark, Fault};
use crate::domain::{Currency, Money};

pub(super) const NO_CURRENCY: &str = "has no currency. Name one, as in --currency USD";

/// An amount of minor units that displays as `129.90`.
#[derive(Clone, Copy)]
pub struct MajorUnits {
    amount: i64,
    decimals: u32,
}

impl MajorUnits {
    pub fn new(amount: i64, currency: &str) -> Self {
        Self { amount, decimals: decimals(currency) }
    }
}

impl fmt::Display for MajorUnits {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, width) = (10_i64.pow(self.decimals), self.decimals as usize);
        match width {
            0 => write!(out, "{}", self.amount),
            _ => write!(out, "{}.{:0width$}", self.amount / unit, self.amount % unit),
        }
    }
}

/// A price that `parse_price` reads back. Three decimals alone could be taken for thousands.
pub fn unambiguous_price(price: MajorUnits) -> String {
    format!("{price}{}", if price.decimals == 3 { "0" } else { "" })
}

fn decimals(currency: &str) -> u32 {
    iso_currency::Currency::from_code(currency)
        .and_then(|known| known.exponent())
        .unwrap_or(0)
        .into()
}

/// Reads `129.90`, `129,90 €` or `EUR 129.90`. An error is worded to follow the value, as in
/// `"x" is not a number`.
pub fn parse_price(
    text: &str,
    currency: Option<Currency>,
    mark: Option<DecimalMark>,
) -> Result<Money, String> {
    let figure = text.trim_start_matches(|c: char| !c.is_numeric() && !"-−.,".contains(c));
    let before = &text[..text.len() - figure.len()];
    let (figure, after) = figure.split_at(figure.trim_end_matches(|c: char| !c.is_numeric()).len());
    let sign = [before.trim(), after.trim()].concat();
    if figure.is_empty() {
        return Err(Fault::NotANumber.explain(text));
    }
    let currency = currency.or(sign.parse().ok()).ok_or(NO_CURRENCY)?;
    let code = currency.code();
    if !is_sign_of(code, &sign) {
        return Err(format!("is not an amount of {code}"));
    }
    let amount = number::parse(figure, decimals(code), mark).map_err(|fault| match fault {
        Fault::Fraction => format!("has more decimals than the {} of {code}", decimals(code)),
        fault => fault.explain(figure),
    })?;
    Ok(Money { amount: amount.try_into().map_err(|_| Fault::TooLarge.explain(text))?, currency })
}

fn is_sign_of(code: &str, sign: &str) -> bool {
    let symbol = || iso_currency::Currency::from_code(code).map(|known| known.symbol().symbol);
    sign.is_empty()
        || sign.eq_ignore_ascii_case(code)
        || matches!((code, sign), ("CNY", "元" | "￥") | ("JPY", "円" | "￥"))
        || symbol().is_some_and(|symbol| symbol == sign || sign == "$" && symbol.ends_with('$'))
}
