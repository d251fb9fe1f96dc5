//! How to read a file.

use encoding_rs::Encoding;

use super::{headers::Choice, number::DecimalMark};
use crate::domain::Currency;

/// What the file itself cannot say.
#[derive(Debug, Default)]
pub struct Options {
    /// UTF-8 if absent. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    pub currency: Option<Currency>,
    pub location: Option<String>,
    pub decimal: Option<DecimalMark>,
    pub columns: Vec<Choice>,
    /// The shop's local time, which says whether a dated discount applies.
    pub now: jiff::civil::DateTime,
    /// Take products that another shop's export marks as drafts or as archived.
    pub include_unpublished: bool,
    /// The counts are units that have arrived, rather than all the units that are unsold.
    pub counts_are_added: bool,
}
