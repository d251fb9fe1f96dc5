//! A setting that has several values.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, de};

/// An array in a file, or comma-separated text in a variable.
#[derive(Debug, Clone)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "must be a list of strings")]
        enum Written {
            Array(Vec<String>),
            Text(String),
        }
        let text = match Written::deserialize(input)? {
            Written::Array(entries) => entries.join(","),
            Written::Text(text) => text,
        };
        let parse = |entry: &str| {
            entry.parse().map_err(|fault| de::Error::custom(format!("{entry:?} {fault}")))
        };
        let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        entries.map(parse).collect::<Result<_, _>>().map(Self)
    }
}
