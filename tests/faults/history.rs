//! What the clients of a run asked for and were told.

use std::time::Instant;

use crate::harness::{Answer, Value};

pub const SKUS: [&str; 3] = ["left", "right", LIMITED];
/// In a sale, and under a limit of `BUYER_LIMIT`.
pub const LIMITED: &str = "limited";
pub const BUYER_LIMIT: i64 = 2;

#[derive(Default)]
pub struct History {
    pub purchases: Vec<Purchase>,
    pub restocks: Vec<Restock>,
}

/// One request, with all its retries.
pub struct Call {
    pub sent: Instant,
    pub answered: Instant,
    /// The last one: a verdict, or a 503 at which the client gave up.
    pub answer: Answer,
    /// An earlier attempt got no answer or `outcome_unknown`, and so may take effect at any time.
    pub uncertain: bool,
}

impl Call {
    pub fn succeeded(&self) -> bool {
        self.answer.status < 300
    }
}

/// All that was done with one key.
pub struct Purchase {
    pub buyer: String,
    pub key: String,
    pub lines: Vec<(&'static str, i64)>,
    pub plan: Plan,
    /// Two, if the key was sent to two replicas at once.
    pub placings: Vec<Call>,
    /// The confirmation or the cancellation.
    pub closing: Option<Call>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Plan {
    Hold,
    Confirm,
    Cancel,
    /// Holds for a second, and never comes back.
    Lapse,
}

impl Purchase {
    pub fn orders(&self) -> impl Iterator<Item = &Value> {
        self.placings.iter().filter(|call| call.succeeded()).map(|call| &call.answer.body)
    }

    pub fn units(&self, sku: &str) -> i64 {
        self.lines.iter().filter(|line| line.0 == sku).map(|line| line.1).sum()
    }
}

pub struct Restock {
    pub sku: &'static str,
    pub units: i64,
    pub call: Call,
}
