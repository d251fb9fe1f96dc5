//! Limits on holds.

use serde::Deserialize;

use super::{HoldSeconds, Problem};

/// The operator's settings that the rules depend on.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub default_seconds: HoldSeconds,
    pub max_seconds: HoldSeconds,
    pub late_payment_seconds: u32,
}

impl Policy {
    pub fn check_hold(&self, asked: Option<HoldSeconds>) -> Result<(), Problem> {
        if asked > Some(self.max_seconds) {
            let fault = format!("must be at most {}", self.max_seconds.get());
            return Err(Problem::invalid("hold_seconds", fault));
        }
        Ok(())
    }
}
