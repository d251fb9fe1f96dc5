//! Ids of orders, payments, refunds and restocks.

use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};
use utoipa::openapi::Type;
use uuid::Uuid;

use super::{Time, deserialize_from_str, schema, stored_as};

/// From the top: 56 bits of microseconds, 8 of lane, 40 drawn for the batch and 24 counted within
/// it. Ids therefore sort by age, and say which writer should take the commands that follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u128);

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
        Lane((self.0 >> 64) as u8)
    }
}

/// Commands that need the same lock share a lane, and so a writer and its batches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lane(u8);

impl Lane {
    /// The lane of a sale, or of an item that is in none. The same on every replica and release.
    pub fn of(name: &str) -> Self {
        Self(name.bytes().fold(0, |hash: u8, byte| hash.wrapping_mul(31).wrapping_add(byte)))
    }

    pub fn among(self, writers: usize) -> usize {
        usize::from(self.0) % writers
    }
}

/// Makes the ids of one batch.
#[derive(Debug)]
pub(super) struct Mint(u128);

impl Mint {
    pub fn new(now: Time, random: u64) -> Self {
        Self(Id::first_at(now).0 | u128::from(random << 24))
    }

    pub fn next(&mut self, lane: Lane) -> Id {
        self.0 += 1;
        Id(self.0 | u128::from(lane.0) << 64)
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
stored_as!(Id, Uuid, |id| Uuid::from_u128(id.0), |id| Some(Id(id.as_u128())));
schema!(Id, |id| id.schema_type(Type::String).pattern(Some("^[0-9a-f]{32}$")));
