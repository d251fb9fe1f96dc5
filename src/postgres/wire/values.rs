//! Ids, text, numbers, times and enums. What was stored is not checked again, so that it outlives
//! any change to the rules for input.

use std::time::{Duration, SystemTime};

use bytes::BytesMut;
use postgres_types::{FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};
use serde::de::{IntoDeserializer, value};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::composite::Fault;
use crate::domain::{
    Admission, Amount, Buyer, Cause, Count, Currency, HoldSeconds, Id, Key, Label, Limit, Metadata,
    Quantity, Reference, RefundReason, SaleId, Sku, Status, Time,
};

/// Stores a type as another one.
macro_rules! stored_as {
    ($name:ident, $stored:ty, $to:expr, $from:expr) => {
        impl ToSql for $name {
            fn to_sql(&self, column: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
                fn convert<'a>(value: &'a $name) -> $stored {
                    let to: fn(&'a $name) -> $stored = $to;
                    to(value)
                }
                convert(self).to_sql(column, out)
            }

            fn accepts(column: &Type) -> bool {
                <$name as FromSql>::accepts(column)
            }

            to_sql_checked!();
        }

        impl<'a> FromSql<'a> for $name {
            fn from_sql(column: &Type, raw: &'a [u8]) -> Result<Self, Fault> {
                let from: fn($stored) -> Option<$name> = $from;
                from(<$stored>::from_sql(column, raw)?)
                    .ok_or_else(|| concat!("not a valid ", stringify!($name)).into())
            }

            fn accepts(column: &Type) -> bool {
                <$stored as FromSql>::accepts(column)
            }
        }
    };
}

macro_rules! texts {
    ($($name:ident),+) => {
        $(stored_as!($name, &'a str, |text| &*text.0, |text| Some($name(text.into())));)+
    };
}

macro_rules! numbers {
    ($($name:ident),+) => { $(stored_as!($name, i64, |number| number.0, |number| Some($name(number)));)+ };
}

/// Stores each as the label that it has in JSON. A later migration may add labels to the type.
macro_rules! enums {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, column: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
                serde_json::to_value(self)?.as_str().to_sql(column, out)
            }

            fn accepts(column: &Type) -> bool {
                matches!(column.kind(), Kind::Enum(_))
            }

            to_sql_checked!();
        }

        impl FromSql<'_> for $name {
            fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Fault> {
                let label: value::StrDeserializer<value::Error> = str::from_utf8(raw)?.into_deserializer();
                Ok(serde::Deserialize::deserialize(label)?)
            }

            fn accepts(column: &Type) -> bool {
                <$name as ToSql>::accepts(column)
            }
        }
    )+};
}

texts!(Sku, SaleId, Buyer, Key, Reference, Label);
numbers!(Quantity, Count, Limit, HoldSeconds, Amount);
enums!(Status, Cause, RefundReason, Admission);
stored_as!(Id, Uuid, |id| Uuid::from_u128(id.0), |id| Some(Id(id.as_u128())));
stored_as!(Currency, &'a str, Currency::code, Currency::from_code);
stored_as!(Metadata, &'a str, |metadata| metadata.json().get(), |json| {
    Some(Metadata(RawValue::from_string(json.into()).ok()?.into()))
});
stored_as!(
    Time,
    SystemTime,
    |time| SystemTime::UNIX_EPOCH + Duration::from_micros(time.micros().max(0) as u64),
    |time| Some(Time::from_micros(jiff::Timestamp::try_from(time).ok()?.as_microsecond()))
);
