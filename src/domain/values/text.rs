//! Text that callers supply, checked once where it enters.

use std::{borrow::Cow, fmt, marker::PhantomData, ops::Deref, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, value::RawValue};
use unicode_normalization::{UnicodeNormalization, is_nfc};
use utoipa::openapi::Type;

use super::{deserialize_from_str, schema};

macro_rules! text {
    ($(#[doc = $doc:literal])+ $name:ident, $clean:ident, $least:literal..=$most:literal) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(pub(crate) Arc<str>);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let text = $clean(text)?;
                match text.chars().count() {
                    $least..=$most => Ok(Self(text.into())),
                    length => Err(format!(
                        "must be {} to {} characters long, not {length}", $least, $most
                    )),
                }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(self)
            }
        }

        deserialize_from_str!($name);
        schema!($name, |text| text
            .schema_type(Type::String)
            .min_length(Some($least))
            .max_length(Some($most))
            .description(Some(concat!($($doc),+).trim())));
    };
}

text! {
    /// Names an item. Trimmed and put in NFC, then matched exactly.
    Sku, path_segment, 1..=128
}
text! {
    /// Names a sale. Trimmed and put in NFC, then matched exactly.
    SaleId, path_segment, 1..=128
}
text! {
    /// The shop's own id for a buyer.
    Buyer, identifier, 1..=128
}
text! {
    /// An idempotency key: a request repeated with the same key takes effect once.
    Key, identifier, 1..=255
}
text! {
    /// The payment provider's id for a payment or a refund.
    Reference, identifier, 1..=255
}
text! {
    /// Free text for people to read.
    Label, prose, 0..=500
}

impl Sku {
    /// The form that SKUs which differ only in letter case share.
    pub fn folded(&self) -> String {
        let folded = self.to_lowercase().to_uppercase().to_lowercase();
        folded.nfc().collect()
    }
}

const NO_NUL: &str = "must not contain a NUL character";

fn prose(text: &str) -> Result<Cow<'_, str>, &'static str> {
    if text.contains('\0') {
        return Err(NO_NUL);
    }
    Ok(text.into())
}

fn identifier(text: &str) -> Result<Cow<'_, str>, &'static str> {
    if text.chars().any(char::is_control) {
        return Err("must not contain control characters");
    }
    Ok(text.into())
}

fn path_segment(text: &str) -> Result<Cow<'_, str>, &'static str> {
    match identifier(text.trim())? {
        text if text == "." || text == ".." => Err("must not be . or .., which no URL can carry"),
        text if text.is_ascii() || is_nfc(&text) => Ok(text),
        text => Ok(text.nfc().collect()),
    }
}

pub(super) struct Parse<T>(pub PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// The shop's own JSON object, kept exactly as it was sent.
#[derive(Debug, Clone, Serialize)]
pub struct Metadata(pub(crate) Arc<RawValue>);

impl Metadata {
    pub const MAX_BYTES: usize = 4096;
    const MAX_DEPTH: usize = 32;

    pub fn json(&self) -> &RawValue {
        &self.0
    }

    fn check(json: &str) -> Result<(), String> {
        if json.len() > Self::MAX_BYTES {
            return Err(format!("must be at most {} bytes of JSON", Self::MAX_BYTES));
        }
        // Sought in the text, since parsing would drop the earlier value of a repeated name.
        if json.split(r"\\").any(|part| part.contains(r"\u0000")) {
            return Err(NO_NUL.into());
        }
        match serde_json::from_str(json).map_err(|error| error.to_string())? {
            object @ Value::Object(_) if depth(&object) <= Self::MAX_DEPTH => Ok(()),
            Value::Object(_) => {
                Err(format!("must not be nested more than {} deep", Self::MAX_DEPTH))
            }
            _ => Err("must be a JSON object".into()),
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(input)?;
        Self::check(raw.get()).map_err(de::Error::custom)?;
        Ok(Self(raw.into()))
    }
}

impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

schema!(Metadata, |object| object
    .schema_type(Type::Object)
    .description(Some("The shop's own data: at most 4 KiB, nested at most 32 deep.")));
