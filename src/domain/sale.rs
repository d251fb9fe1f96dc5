//! Sales: when a group of items may be bought, and how much of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Code, Count, HoldSeconds, Label, Limit, Policy, Problem, SaleId, Time, strictly};

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = SaleRecord)]
pub struct Sale {
    pub id: SaleId,
    pub name: Option<Label>,
    pub starts_at: Time,
    pub ends_at: Option<Time>,
    pub paused: bool,
    pub per_buyer_limit: Option<Limit>,
    pub capacity: Option<Count>,
    pub hold_seconds: Option<HoldSeconds>,
    pub public: bool,
    pub admission: Admission,
    pub test: bool,
    /// Units held by orders placed in this sale.
    pub held: i64,
    /// Units sold to orders placed in this sale.
    pub sold: i64,
}

/// Whether buyers order at once, or need a pass from the waiting room.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
pub enum Admission {
    #[default]
    Open,
    Queue,
}
strictly!(Admission, Serialize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SaleState {
    Scheduled,
    Open,
    Paused,
    Ended,
}

impl SaleState {
    pub(super) fn at(now: Time, starts_at: Time, ends_at: Option<Time>, paused: bool) -> Self {
        if ends_at.is_some_and(|end| now >= end) {
            Self::Ended
        } else if paused {
            Self::Paused
        } else if now < starts_at {
            Self::Scheduled
        } else {
            Self::Open
        }
    }
}

impl Sale {
    pub fn state(&self, now: Time) -> SaleState {
        SaleState::at(now, self.starts_at, self.ends_at, self.paused)
    }

    /// Whether its start has come. It may be paused, or have ended since.
    pub fn has_started(&self, now: Time) -> bool {
        SaleState::at(now, self.starts_at, None, false) == SaleState::Open
    }

    /// The units that its capacity still allows.
    pub fn remaining_capacity(&self) -> i64 {
        self.capacity.map_or(i64::MAX, |capacity| (capacity.get() - self.held - self.sold).max(0))
    }

    pub fn check_deletable(&self) -> Result<(), Problem> {
        let detail = "Only a test sale can be deleted. End or pause this one instead.";
        if self.test { Ok(()) } else { Err(Code::InvalidTransition.because(detail)) }
    }
}

pub(super) fn check_window(starts_at: Option<Time>, ends_at: Option<Time>) -> Result<(), Problem> {
    match starts_at.zip(ends_at) {
        Some((start, end)) if end <= start => {
            Err(Problem::invalid("ends_at", format!("must be after starts_at, {start}")))
        }
        _ => Ok(()),
    }
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSale {
    pub id: SaleId,
    pub name: Option<Label>,
    pub starts_at: Time,
    pub ends_at: Option<Time>,
    #[serde(default)]
    pub paused: bool,
    /// The most units that one buyer may have, over all its items.
    pub per_buyer_limit: Option<Limit>,
    /// The most units that may be held or sold, over all its items.
    pub capacity: Option<Count>,
    pub hold_seconds: Option<HoldSeconds>,
    /// Whether anyone may read its state without a token.
    #[serde(default)]
    pub public: bool,
    #[serde(default)]
    pub admission: Admission,
    /// A test sale can be deleted, and stays out of lists and feeds unless asked for.
    #[serde(default)]
    pub test: bool,
}

impl NewSale {
    pub fn into_sale(self, policy: &Policy) -> Result<Sale, Problem> {
        policy.check_hold(self.hold_seconds)?;
        check_window(Some(self.starts_at), self.ends_at)?;
        Ok(Sale {
            id: self.id,
            name: self.name,
            starts_at: self.starts_at,
            ends_at: self.ends_at,
            paused: self.paused,
            per_buyer_limit: self.per_buyer_limit,
            capacity: self.capacity,
            hold_seconds: self.hold_seconds,
            public: self.public,
            admission: self.admission,
            test: self.test,
            held: 0,
            sold: 0,
        })
    }
}
