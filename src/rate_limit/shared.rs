//! Rate limits that all replicas share.

use std::sync::LazyLock;

use redis::Script;

use crate::{domain::Problem, redis_link::Redis};

static CHARGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("shared.lua")));

/// What one request costs, in the time that it takes to earn back.
#[derive(Debug, Clone, Copy)]
pub struct Charge {
    pub cost_micros: u64,
    /// The time that a whole burst takes to earn back.
    pub burst_micros: u64,
}

/// Charges each subject in turn, and says for each whether it could pay.
pub async fn charge(
    redis: &Redis,
    subjects: &[String],
    charge: Charge,
) -> Result<Vec<bool>, Problem> {
    let mut call = CHARGE.prepare_invoke();
    for subject in subjects {
        call.key(["stockade:{limits}:", subject].concat());
    }
    let paid: String = redis.run(call.arg(charge.cost_micros).arg(charge.burst_micros)).await?;
    Ok(paid.bytes().map(|verdict| verdict == b'y').collect())
}
