//! Rate limits. Each replica first applies the whole limit itself, which turns a flood away for
//! free and is all there is without Redis. What passes is then charged to the shared allowance.

use std::{net::IpAddr, sync::Arc};

use super::{
    REDIS_CALLS,
    allowance::{Allowance, Grant},
};
use crate::{
    batcher::Batcher,
    domain::{Buyer, Code, Problem},
    redis_link::Redis,
    settings::RateLimits,
};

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
pub struct Allowances([Option<Arc<Allowance>>; 2]);

impl Allowances {
    pub fn start(limits: RateLimits) -> Self {
        Self([
            Allowance::start(limits.buyer_per_second, limits.buyer_burst),
            Allowance::start(limits.address_per_second, limits.address_burst),
        ])
    }
}

/// One worker's view of the limits.
pub struct Limiter([Option<Limit>; 2]);

struct Limit {
    own: Arc<Allowance>,
    shared: Option<Batcher<String, bool>>,
}

impl Limiter {
    pub fn new(allowances: &Allowances, redis: Option<&Redis>) -> Self {
        Self(allowances.0.clone().map(|own| {
            let own = own?;
            let charge = own.whole;
            let shared = redis.cloned().map(|redis| {
                Batcher::start(REDIS_CALLS, async move |names: Vec<_>| {
                    redis.charge(&names, charge).await
                })
            });
            Some(Limit { own, shared })
        }))
    }

    /// Counts a request if it can be allowed without waiting. If not, call [`Limiter::check`].
    pub fn allows_at_once(&self, subject: Subject<'_>) -> bool {
        self.limit(subject).is_none_or(|Limit { own, shared }| {
            let least = if shared.is_some() { Grant::Unshared } else { Grant::Shared };
            own.take(subject, least).is_some()
        })
    }

    /// Counts a request, or refuses it. If Redis fails, the replica's own count stands.
    pub async fn check(&self, subject: Subject<'_>) -> Result<(), Problem> {
        let Some(Limit { own, shared }) = self.limit(subject) else { return Ok(()) };
        let allowed = match (own.take(subject, Grant::Shared), shared) {
            (Some(Grant::Shared), Some(charges)) => {
                charges.ask(subject.name()).await.unwrap_or(true)
            }
            (grant, _) => grant.is_some(),
        };
        match allowed {
            true => Ok(()),
            false => Err(Code::RateLimited.because("Too many requests. Wait a second.")),
        }
    }

    fn limit(&self, subject: Subject<'_>) -> Option<&Limit> {
        match subject {
            Subject::Buyer(_) => self.0[0].as_ref(),
            Subject::Address(_) => self.0[1].as_ref(),
        }
    }
}
