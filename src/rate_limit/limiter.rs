//! Decides a request from the replica's own count and, if need be, from the count in Redis.

use std::{net::IpAddr, num::NonZeroU32, sync::Arc};

use futures_util::future::LocalBoxFuture;
use serde::Deserialize;

use super::{
    local::{Grant, LocalRateLimiter},
    shared,
};
use crate::{
    batcher::Batcher,
    domain::{Buyer, Code, Problem},
    redis_link::{CONCURRENT_CALLS, Redis},
};

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateLimits {
    pub buyer_per_second: u32,
    pub buyer_burst: NonZeroU32,
    pub address_per_second: u32,
    pub address_burst: NonZeroU32,
}

#[derive(Clone, Copy, Hash)]
pub enum Subject<'a> {
    Buyer(&'a Buyer),
    Address(IpAddr),
}

impl Subject<'_> {
    fn name(self) -> String {
        match self {
            Self::Buyer(buyer) => ["buyer:", buyer].concat(),
            Self::Address(address) => format!("address:{address}"),
        }
    }
}

/// A replica's own count, for buyers and for addresses. `None` is no limit.
pub struct LocalLimits([Option<Arc<LocalRateLimiter>>; 2]);

impl LocalLimits {
    pub fn start(limits: RateLimits) -> Self {
        Self([
            LocalRateLimiter::start(limits.buyer_per_second, limits.buyer_burst),
            LocalRateLimiter::start(limits.address_per_second, limits.address_burst),
        ])
    }
}

pub enum Decision {
    Made(Result<(), Problem>),
    /// Redis has been asked.
    Pending(LocalBoxFuture<'static, Result<(), Problem>>),
}

/// One worker's view of the limits.
pub struct RateLimiter([Option<Limit>; 2]);

struct Limit {
    own: Arc<LocalRateLimiter>,
    shared: Option<Batcher<String, bool>>,
}

impl RateLimiter {
    pub fn new(local: &LocalLimits, redis: Option<&Redis>) -> Self {
        Self(local.0.clone().map(|own| {
            let own = own?;
            let quota = own.quota;
            let shared = redis.cloned().map(|redis| {
                Batcher::start(CONCURRENT_CALLS, async move |names: Vec<_>| {
                    shared::charge(&redis, &names, quota).await
                })
            });
            Some(Limit { own, shared })
        }))
    }

    /// Counts a request, or refuses it. If Redis fails, the replica's own count stands.
    pub fn count(&self, subject: Subject<'_>) -> Decision {
        let Some(Limit { own, shared }) = self.limit(subject) else {
            return Decision::Made(Ok(()));
        };
        match (own.take(subject), shared) {
            (Some(Grant::Shared), Some(shared)) => {
                let is_allowed = shared.ask(subject.name());
                Decision::Pending(Box::pin(async { verdict(is_allowed.await.unwrap_or(true)) }))
            }
            (grant, _) => Decision::Made(verdict(grant.is_some())),
        }
    }

    fn limit(&self, subject: Subject<'_>) -> Option<&Limit> {
        match subject {
            Subject::Buyer(_) => self.0[0].as_ref(),
            Subject::Address(_) => self.0[1].as_ref(),
        }
    }
}

fn verdict(is_allowed: bool) -> Result<(), Problem> {
    match is_allowed {
        true => Ok(()),
        false => Err(Code::RateLimited.because("Too many requests. Wait a second.")),
    }
}

/// Removes the key in Redis that names this buyer.
pub async fn forget_buyer(redis: &Redis, buyer: &Buyer) -> Result<(), Problem> {
    shared::forget(redis, &Subject::Buyer(buyer).name()).await
}
