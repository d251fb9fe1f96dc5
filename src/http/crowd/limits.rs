//! Rate limits. Each replica first applies the whole limit itself, which turns a flood away for
//! free and is all there is without Redis. What passes is then charged to the shared allowance.

use std::{hash::BuildHasher, net::IpAddr, num::NonZeroU32, sync::Arc, time::Duration};

use foldhash::quality::RandomState;
use governor::{DefaultKeyedRateLimiter, Quota};
use serde::Deserialize;

use super::gather::Gather;
use crate::{
    domain::{Buyer, Code, Problem},
    store::{Charge, Redis},
};

/// How often subjects with a whole burst are forgotten, which is what bounds the memory.
const TIDY_PERIOD: Duration = Duration::from_secs(1);
/// Asking Redis costs more than a public view does, so each replica gives an address one part in
/// this many of the limit on top, unasked. That is all that most addresses ever use.
const UNSHARED_PART: u32 = 20;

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

/// A replica's own counts. `None` is no limit, or for `unshared` one too low to take a part of.
pub struct Allowances {
    buyers: Option<Arc<Allowance>>,
    addresses: Option<Arc<Allowance>>,
    unshared: Option<Arc<Allowance>>,
}

impl Allowances {
    pub fn start(limits: RateLimits) -> Self {
        let (rate, burst) = (limits.address_per_second, limits.address_burst.get());
        Self {
            buyers: Allowance::start(limits.buyer_per_second, limits.buyer_burst.get()),
            addresses: Allowance::start(rate, burst),
            unshared: Allowance::start(rate / UNSHARED_PART, burst / UNSHARED_PART),
        }
    }
}

struct Allowance {
    quota: Quota,
    used: DefaultKeyedRateLimiter<u64>,
    hasher: RandomState,
}

impl Allowance {
    fn start(per_second: u32, burst: u32) -> Option<Arc<Self>> {
        let quota =
            Quota::per_second(NonZeroU32::new(per_second)?).allow_burst(NonZeroU32::new(burst)?);
        let used = DefaultKeyedRateLimiter::keyed(quota);
        let allowance = Arc::new(Self { quota, used, hasher: RandomState::default() });
        actix::spawn(allowance.clone().keep_tidy());
        Some(allowance)
    }

    async fn keep_tidy(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TIDY_PERIOD).await;
            self.used.retain_recent();
            if self.used.is_empty() {
                self.used.shrink_to_fit();
            }
        }
    }

    fn take(&self, subject: Subject<'_>) -> bool {
        self.used.check_key(&self.hasher.hash_one(subject)).is_ok()
    }

    fn charge(&self) -> Charge {
        let micros = |requests| (self.quota.replenish_interval() * requests).as_micros() as u64;
        Charge { cost_micros: micros(1), burst_micros: micros(self.quota.burst_size().get()) }
    }
}

/// One worker's view of the limits.
pub struct Limiter {
    buyers: Option<Limit>,
    addresses: Option<Limit>,
    unshared: Option<Arc<Allowance>>,
}

impl Limiter {
    pub fn new(allowances: &Allowances, redis: Option<&Redis>) -> Self {
        let limit = |own: &Option<Arc<Allowance>>| own.clone().map(|own| Limit::new(own, redis));
        Self {
            buyers: limit(&allowances.buyers),
            addresses: limit(&allowances.addresses),
            unshared: allowances.unshared.clone(),
        }
    }

    /// Counts a request, or refuses it.
    pub async fn check(&self, subject: Subject<'_>) -> Result<(), Problem> {
        match self.limit(subject) {
            Some(limit) if !self.takes_unshared(subject) && !limit.take(subject).await => {
                Err(Code::RateLimited.because("Too many requests. Wait a second."))
            }
            _ => Ok(()),
        }
    }

    /// Counts a request if it can be allowed without waiting. If not, call [`Limiter::check`].
    pub fn allows_at_once(&self, subject: Subject<'_>) -> bool {
        self.limit(subject).is_none_or(|limit| {
            self.takes_unshared(subject) || limit.shared.is_none() && limit.own.take(subject)
        })
    }

    fn takes_unshared(&self, subject: Subject<'_>) -> bool {
        matches!(subject, Subject::Address(_))
            && self.unshared.as_ref().is_some_and(|unshared| unshared.take(subject))
    }

    fn limit(&self, subject: Subject<'_>) -> Option<&Limit> {
        match subject {
            Subject::Buyer(_) => self.buyers.as_ref(),
            Subject::Address(_) => self.addresses.as_ref(),
        }
    }
}

struct Limit {
    own: Arc<Allowance>,
    shared: Option<Gather<String, bool>>,
}

impl Limit {
    fn new(own: Arc<Allowance>, redis: Option<&Redis>) -> Self {
        let charge = own.charge();
        let shared = redis.cloned().map(|redis| {
            Gather::start(async move |names: Vec<_>| redis.charge(&names, charge).await)
        });
        Self { own, shared }
    }

    /// If Redis fails, the replica's own count stands.
    async fn take(&self, subject: Subject<'_>) -> bool {
        self.own.take(subject)
            && match &self.shared {
                Some(charges) => charges.ask(subject.name()).await.unwrap_or(true),
                None => true,
            }
    }
}
