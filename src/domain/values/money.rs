//! Prices and totals.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, Serializer};
use utoipa::{ToSchema, openapi::Type};

use super::{Amount, deserialize_from_str, schema, strictly};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object with `amount` and `currency`")]
pub struct Money {
    pub amount: Amount,
    pub currency: Currency,
}
strictly!(Money, Serialize);

impl Money {
    /// The cost of some quantities at their unit prices, or `None` if any has no price.
    pub fn total(
        lines: impl IntoIterator<Item = (Option<Money>, i64)>,
    ) -> Result<Option<Money>, &'static str> {
        let (mut sum, mut currency, mut all_priced) = (0_i64, None, true);
        for (price, quantity) in lines {
            let Some(price) = price else {
                all_priced = false;
                continue;
            };
            if *currency.get_or_insert(price.currency) != price.currency {
                return Err("must all be priced in one currency");
            }
            sum = sum.saturating_add(price.amount.get().saturating_mul(quantity));
        }
        let amount = sum.try_into().map_err(|_| "must cost at most 2^53-1 minor units in all")?;
        Ok(currency.filter(|_| all_priced).map(|currency| Money { amount, currency }))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} minor units of {}", self.amount.get(), self.currency.code())
    }
}

/// An ISO 4217 code. Only input is checked against the standard, so that stored orders outlive
/// their currency.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Currency([u8; 3]);

impl Currency {
    pub fn code(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    pub(crate) fn from_code(code: &str) -> Option<Self> {
        code.as_bytes().try_into().ok().map(Self)
    }
}

impl FromStr for Currency {
    type Err = &'static str;

    fn from_str(code: &str) -> Result<Self, Self::Err> {
        iso_currency::Currency::from_code(&code.to_ascii_uppercase())
            .and_then(|known| Self::from_code(known.code()))
            .ok_or("must be an ISO 4217 currency code, such as USD")
    }
}

impl Serialize for Currency {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.code())
    }
}

deserialize_from_str!(Currency);
schema!(Currency, |code| code
    .schema_type(Type::String)
    .pattern(Some("^[A-Za-z]{3}$"))
    .examples(["USD"])
    .description(Some("An ISO 4217 code, in either case.")));
