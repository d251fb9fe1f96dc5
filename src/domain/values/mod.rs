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
