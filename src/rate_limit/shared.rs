//! Rate limits that all replicas share.

use std::sync::LazyLock;

use governor::Quota;
use redis::Script;

use crate::{domain::Problem, redis_link::Redis};

static CHARGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("shared.lua")));

/// Charges each subject in turn, and says for each whether it could pay.
pub async fn charge(
    redis: &Redis,
    subjects: &[String],
    quota: Quota,
) -> Result<Vec<bool>, Problem> {
    let mut call = CHARGE.prepare_invoke();
    for subject in subjects {
        call.key(key(subject));
    }
    let cost_micros = quota.replenish_interval().as_micros() as u64;
    let burst_micros = cost_micros * u64::from(quota.burst_size().get());
    let paid: String = redis.run(call.arg(cost_micros).arg(burst_micros)).await?;
    Ok(paid.bytes().map(|verdict| verdict == b'y').collect())
}

pub async fn forget(redis: &Redis, subject: &str) -> Result<(), Problem> {
    redis.delete([key(subject)]).await
}

fn key(subject: &str) -> String {
    ["stockade:{limits}:", subject].concat()
}
