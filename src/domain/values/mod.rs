//! Ids, text, numbers, money and time: each checked once, where it enters.

mod fingerprint;
mod id;
mod money;
mod number;
pub(super) mod strict;
pub(super) mod text;
mod time;

pub use fingerprint::*;
pub use id::*;
pub use money::*;
pub use number::*;
pub use strict::at_most;
pub(super) use strict::strictly;
pub use text::*;
pub use time::*;

/// Describes a type to OpenAPI with a hand-made schema.
macro_rules! schema {
    ($name:ident, $schema:expr) => {
        impl utoipa::ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let build: fn(utoipa::openapi::ObjectBuilder) -> utoipa::openapi::ObjectBuilder =
                    $schema;
                build(utoipa::openapi::ObjectBuilder::new()).into()
            }
        }
    };
}
pub(super) use schema;

/// Stores a type in PostgreSQL as another one.
macro_rules! stored_as {
    ($name:ident, $stored:ty, $to:expr, $from:expr) => {
        impl postgres_types::ToSql for $name {
            fn to_sql(
                &self,
                column: &postgres_types::Type,
                out: &mut bytes::BytesMut,
            ) -> Result<postgres_types::IsNull, Box<dyn std::error::Error + Sync + Send>> {
                fn convert<'a>(value: &'a $name) -> $stored {
                    let to: fn(&'a $name) -> $stored = $to;
                    to(value)
                }
                convert(self).to_sql(column, out)
            }

            fn accepts(column: &postgres_types::Type) -> bool {
                <$name as postgres_types::FromSql>::accepts(column)
            }

            postgres_types::to_sql_checked!();
        }

        impl<'a> postgres_types::FromSql<'a> for $name {
            fn from_sql(
                column: &postgres_types::Type,
                raw: &'a [u8],
            ) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
                let from: fn($stored) -> Option<$name> = $from;
                from(<$stored>::from_sql(column, raw)?)
                    .ok_or_else(|| concat!("not a valid ", stringify!($name)).into())
            }

            fn accepts(column: &postgres_types::Type) -> bool {
                <$stored as postgres_types::FromSql>::accepts(column)
            }
        }
    };
}
use stored_as;

/// Reads a type from a JSON or query string through its `FromStr`.
macro_rules! deserialize_from_str {
    ($name:ident) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_str($crate::domain::values::text::Parse(std::marker::PhantomData))
            }
        }
    };
}
use deserialize_from_str;
