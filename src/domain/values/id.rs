//! Ids of orders, payments, refunds and restocks.

use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};
use utoipa::openapi::Type;
use uuid::Uuid;

use super::{Time, deserialize_from_str, schema};

/// From the top: 56 bits of microseconds, 40 drawn for the batch, 24 counted within it and 8 of
/// lane. Ids therefore sort by age, and say which lock the commands that follow will need.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) u128);

impl Id {
    pub const MAX: Self = Self(u128::MAX);

    /// No id made at `time` or later is smaller.
    pub fn first_at(time: Time) -> Self {
        Self((time.micros().clamp(0, (1 << 56) - 1) as u128) << 72)
    }

    pub fn time(self) -> Time {
        Time::from_micros((self.0 >> 72) as i64)
    }

    pub fn lane(self) -> Lane {
        Lane(self.0 as u8)
    }
}

/// Commands that need the same lock share a lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lane(pub u8);

impl Lane {
    /// The lane of a sale, or of an item that is in none. The same on every replica and release.
    pub fn of(name: &str) -> Self {
        Self(name.bytes().fold(0, |hash: u8, byte| hash.wrapping_mul(31).wrapping_add(byte)))
    }
}

/// Makes the ids of one batch.
#[derive(Debug)]
pub struct Mint {
    batch: u128,
    count: u32,
}

impl Mint {
    /// Room for an order and its payment, which is the most that one command makes.
    const IDS_PER_COMMAND: u32 = 2;

    pub fn new(now: Time, random: u64) -> Self {
        Self { batch: Id::first_at(now).0 | u128::from(random << 24) << 8, count: 0 }
    }

    /// The next command's ids will sort after those of `rank` others.
    pub fn seek(&mut self, rank: u32) {
        self.count = rank * Self::IDS_PER_COMMAND;
    }

    pub fn next(&mut self, lane: Lane) -> Id {
        self.count += 1;
        Id(self.batch | u128::from(self.count) << 8 | u128::from(lane.0))
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Uuid::try_parse(text) {
            Ok(id) => Ok(Self(id.as_u128())),
            Err(_) => Err("must be an id of 32 hexadecimal digits"),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Uuid::from_u128(self.0).simple().fmt(out)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

deserialize_from_str!(Id);
schema!(Id, |id| id.schema_type(Type::String).pattern(Some("^[0-9a-f]{32}$")));
