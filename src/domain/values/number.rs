//! Whole numbers that callers supply, each within its limits.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::openapi::Type;

use super::schema;

/// The most units that an item can have.
pub const MAX_UNITS: i64 = 1_000_000_000_000;

macro_rules! number {
    ($(#[doc = $doc:literal])+ $name:ident, $least:expr, $most:expr) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(pub(crate) i64);

        impl $name {
            pub const MAX: i64 = $most;
            const RANGE: Range = Range($least, $most);

            pub fn get(self) -> i64 {
                self.0
            }
        }

        impl TryFrom<i64> for $name {
            type Error = String;

            fn try_from(number: i64) -> Result<Self, String> {
                Self::RANGE.check(number).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_i64(Self::RANGE).map(Self)
            }
        }

        schema!($name, |number| number
            .schema_type(Type::Integer)
            .minimum(Some($name::RANGE.0))
            .maximum(Some($name::RANGE.1))
            .description(Some(concat!($($doc),+).trim())));
    };
}

number! {
    /// The units of one line.
    Quantity, 1, 1_000_000
}
number! {
    /// A number of units.
    Count, 0, MAX_UNITS
}
number! {
    /// The most units that one buyer may have.
    Limit, 1, MAX_UNITS
}
number! {
    /// Units to add or, if negative, to withdraw.
    Delta, -MAX_UNITS, MAX_UNITS
}
number! {
    /// How long a hold lasts. The server's own maximum, 24 hours by default, applies too.
    HoldSeconds, 1, 366 * 86_400
}
number! {
    /// An amount in the currency's minor units, such as cents.
    Amount, 0, (1 << 53) - 1
}
number! {
    /// How many entries a page may have.
    PageSize, 1, 1000
}
number! {
    /// How long to wait for something to happen.
    WaitSeconds, 0, 60
}

impl From<Count> for Delta {
    fn from(count: Count) -> Self {
        Self(count.0)
    }
}

impl Default for PageSize {
    fn default() -> Self {
        Self(100)
    }
}

struct Range(i64, i64);

impl Range {
    fn check(&self, number: impl TryInto<i64> + fmt::Display + Copy) -> Result<i64, String> {
        match number.try_into() {
            Ok(number) if (self.0..=self.1).contains(&number) => Ok(number),
            _ => Err(format!("must be from {} to {}, not {number}", self.0, self.1)),
        }
    }
}

impl de::Visitor<'_> for Range {
    type Value = i64;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a whole number from {} to {}", self.0, self.1)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<i64, E> {
        self.check(number).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<i64, E> {
        self.check(number).map_err(E::custom)
    }
}
