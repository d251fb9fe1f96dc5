//! What can be asked of the ledger, and what it answers.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer, de};
use utoipa::ToSchema;

use super::{
    Buyer, Count, Delta, Fingerprint, HoldSeconds, Id, Item, Key, Label, Metadata, Money, Order,
    Problem, Quantity, Reference, SaleId, Sku, Time, Units,
};

#[derive(Debug, Clone)]
pub enum Command {
    Place(Placement),
    Change(Id, Change),
    Restock(Restocking),
}

impl Command {
    /// What it adds to a batch, in lines or their like in bytes.
    pub fn weight(&self) -> usize {
        const BYTES_PER_LINE: usize = 512;
        match self {
            Self::Place(Placement { lines, metadata, .. }) => {
                let bytes = metadata.as_ref().map_or(0, |metadata| metadata.json().get().len());
                lines.len() + bytes / BYTES_PER_LINE
            }
            Self::Change(..) | Self::Restock(_) => 1,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Order { order: Arc<Order>, replayed: bool },
    Item { item: Box<Item>, replayed: bool },
}

pub type Verdict = Result<Outcome, Problem>;

#[derive(Debug, Clone)]
pub struct Placement {
    pub buyer: Buyer,
    pub key: Key,
    /// Of `buyer` and `key`.
    pub fingerprint: Fingerprint,
    pub lines: Lines,
    pub hold_seconds: Option<HoldSeconds>,
    pub confirm: bool,
    pub payment_reference: Option<Reference>,
    pub metadata: Option<Metadata>,
    /// Sent with a buyer token, and so only good for items in a sale and under a buyer limit.
    pub from_buyer: bool,
    /// The buyer's pass, if it is genuine and has not lapsed.
    pub pass: Option<Pass>,
}

/// Admission to a sale that has a waiting room.
#[derive(Debug, Clone, PartialEq)]
pub struct Pass {
    pub sale: SaleId,
    /// Also tells it from the buyer's other passes.
    pub lapses_at: Time,
}

/// What can happen to an order after it is placed.
#[derive(Debug, Clone)]
pub enum Change {
    Confirm(Confirmation),
    Cancel,
    Extend(HoldSeconds),
    Expire,
    Refund(Key, Refunding),
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    pub payment_reference: Reference,
    /// What was paid for the goods alone. It must equal the order's total.
    pub amount: Option<Money>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Refunding {
    /// Whether the units go back on sale.
    pub restock: bool,
    /// All that is left, if absent.
    #[schema(value_type = Option<Vec<Units>>, min_items = 1, max_items = 100)]
    pub lines: Option<Lines>,
    pub reference: Option<Reference>,
}

#[derive(Debug, Clone)]
pub struct Restocking {
    pub sku: Sku,
    pub key: Key,
    pub adjustment: Adjustment,
    pub reason: Option<Label>,
}

#[derive(Debug, Clone, Copy)]
pub enum Adjustment {
    Add(Delta),
    /// Holds only if the counts are still as the caller saw them.
    Set {
        available: Count,
        expected_available: Count,
        expected_total: Count,
    },
    /// At `as_of`, or else now, this many units were not yet sold, held ones included.
    Count {
        unsold: Count,
        as_of: Option<Time>,
    },
}

/// A restock that took effect.
#[derive(Debug, Clone)]
pub struct Restock {
    pub id: Id,
    pub sku: Sku,
    pub key: Key,
    /// The change in the units that exist.
    pub quantity: i64,
    pub expected_available: Option<Count>,
    pub expected_total: Option<Count>,
    pub set_unsold: Option<Count>,
    pub as_of: Option<Time>,
    pub reason: Option<Label>,
}

impl Restock {
    /// Whether this is what `asked` would have recorded.
    pub(super) fn answers(&self, asked: Adjustment) -> bool {
        let expected = self.expected_available.zip(self.expected_total);
        match asked {
            Adjustment::Add(delta) => {
                (self.quantity, expected, self.set_unsold) == (delta.get(), None, None)
            }
            Adjustment::Set { available, expected_available, expected_total } => {
                expected == Some((expected_available, expected_total))
                    && self.quantity == available.get() - expected_available.get()
            }
            Adjustment::Count { unsold, as_of } => {
                (self.set_unsold, self.as_of) == (Some(unsold), as_of)
            }
        }
    }
}

/// At least one line, and each SKU once.
#[derive(Debug, Clone)]
pub struct Lines(Vec<Units>);

impl Lines {
    pub const MAX: usize = 100;

    /// Whether `others`, which has each SKU once too, asks for the same in any order.
    pub(super) fn same_as(&self, mut others: impl ExactSizeIterator<Item = Units>) -> bool {
        others.len() == self.len() && others.all(|other| self.contains(&other))
    }
}

impl TryFrom<Vec<Units>> for Lines {
    type Error = String;

    fn try_from(sent: Vec<Units>) -> Result<Self, String> {
        if !(1..=Self::MAX).contains(&sent.len()) {
            return Err(format!("must have 1 to {} lines, not {}", Self::MAX, sent.len()));
        }
        let mut lines: Vec<Units> = Vec::with_capacity(sent.len());
        for line in sent {
            match lines.iter_mut().find(|earlier| earlier.sku == line.sku) {
                None => lines.push(line),
                Some(earlier) => {
                    let sum = earlier.quantity.get() + line.quantity.get();
                    earlier.quantity = Quantity::try_from(sum)
                        .map_err(|fault| format!("the summed quantity of {} {fault}", line.sku))?;
                }
            }
        }
        Ok(Self(lines))
    }
}

impl<'de> Deserialize<'de> for Lines {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Vec::deserialize(input)?.try_into().map_err(de::Error::custom)
    }
}

impl Deref for Lines {
    type Target = [Units];

    fn deref(&self) -> &[Units] {
        &self.0
    }
}
