//! Rate limits. Each replica first applies the whole limit itself, which turns a flood away for
//! free and is all there is without Redis. What passes is then charged to the shared allowance.

use std::{
    cell::RefCell, hash::BuildHasher, net::IpAddr, num::NonZeroU32, rc::Rc, sync::Arc,
    time::Duration,
};

use foldhash::{HashMap, quality::RandomState};
use governor::{DefaultKeyedRateLimiter, Quota};
use serde::Deserialize;

use super::gather::Gather;
use crate::{
    domain::{Buyer, Code, Problem},
    store::{Charge, Redis},
};

/// How often subjects with a whole burst are forgotten, which is what bounds the memory.
const TIDY_PERIOD: Duration = Duration::from_secs(1);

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
pub struct Allowances([Option<Arc<Allowance>>; 2]);

struct Allowance {
    quota: Quota,
    used: DefaultKeyedRateLimiter<u64>,
    hasher: RandomState,
}

impl Allowances {
    pub fn start(limits: RateLimits) -> Self {
        Self([
            Allowance::start(limits.buyer_per_second, limits.buyer_burst),
            Allowance::start(limits.address_per_second, limits.address_burst),
        ])
    }
}

impl Allowance {
    fn start(per_second: u32, burst: NonZeroU32) -> Option<Arc<Self>> {
        let quota = Quota::per_second(NonZeroU32::new(per_second)?).allow_burst(burst);
        let used = DefaultKeyedRateLimiter::keyed(quota);
        let allowance = Arc::new(Self { quota, used, hasher: RandomState::default() });
        let tidied = allowance.clone();
        every_period(move || {
            tidied.used.retain_recent();
            if tidied.used.is_empty() {
                tidied.used.shrink_to_fit();
            }
        });
        Some(allowance)
    }

    /// Requests granted by one call to Redis. More than one only under a limit so high that a
    /// thousandth of it, which may go unused, does not matter.
    fn lease(&self) -> u32 {
        let per_second = 1_000_000_000 / self.quota.replenish_interval().as_nanos().max(1) as u32;
        (per_second.min(self.quota.burst_size().get()) / 1000).clamp(1, 100)
    }

    fn charge(&self) -> Charge {
        let micros = |requests| (self.quota.replenish_interval() * requests).as_micros() as u64;
        Charge {
            cost_micros: micros(self.lease()),
            burst_micros: micros(self.quota.burst_size().get()),
        }
    }
}

/// One worker's view of the limits.
pub struct Limiter([Option<Limit>; 2]);

struct Limit {
    allowance: Arc<Allowance>,
    shared: Option<Shared>,
}

struct Shared {
    redis: Redis,
    charges: Gather<String, bool>,
    /// Requests that Redis has granted ahead.
    leased: Rc<RefCell<HashMap<u64, u32>>>,
}

impl Limiter {
    pub fn new(allowances: &Allowances, redis: Option<&Redis>) -> Self {
        Self(allowances.0.clone().map(|allowance| {
            let allowance = allowance?;
            let shared = redis.map(|redis| Shared::start(redis.clone(), allowance.charge()));
            Some(Limit { allowance, shared })
        }))
    }

    /// Counts a request, or refuses it.
    pub async fn check(&self, subject: Subject<'_>) -> Result<(), Problem> {
        let Some((Limit { allowance, shared }, key)) = self.limit(subject) else { return Ok(()) };
        let allowed = allowance.used.check_key(&key).is_ok()
            && match shared {
                Some(shared) if !shared.grants_at_once(key) => {
                    shared.ask(subject, key, allowance.lease()).await
                }
                _ => true,
            };
        match allowed {
            true => Ok(()),
            false => Err(Code::RateLimited.because("Too many requests. Wait a second.")),
        }
    }

    /// Counts a request if it can be allowed without waiting. If not, call [`Limiter::check`].
    pub fn allows_at_once(&self, subject: Subject<'_>) -> bool {
        self.limit(subject).is_none_or(|(Limit { allowance, shared }, key)| {
            shared.as_ref().is_none_or(|shared| shared.grants_at_once(key))
                && allowance.used.check_key(&key).is_ok()
        })
    }

    fn limit(&self, subject: Subject<'_>) -> Option<(&Limit, u64)> {
        let limit = match subject {
            Subject::Buyer(_) => self.0[0].as_ref()?,
            Subject::Address(_) => self.0[1].as_ref()?,
        };
        Some((limit, limit.allowance.hasher.hash_one(subject)))
    }
}

impl Shared {
    fn start(redis: Redis, charge: Charge) -> Self {
        let (link, leased) = (redis.clone(), Rc::<RefCell<HashMap<_, _>>>::default());
        let charges = Gather::start(async move |names: Vec<_>| link.charge(&names, charge).await);
        let lapsing = leased.clone();
        every_period(move || drop(lapsing.take()));
        Self { redis, charges, leased }
    }

    fn grants_at_once(&self, key: u64) -> bool {
        match self.leased.borrow_mut().get_mut(&key) {
            Some(left @ 1..) => {
                *left -= 1;
                true
            }
            _ => self.redis.is_down(),
        }
    }

    /// If Redis fails, the replica's own count stands.
    async fn ask(&self, subject: Subject<'_>, key: u64, lease: u32) -> bool {
        let Ok(granted) = self.charges.ask(subject.name()).await else { return true };
        if granted && lease > 1 {
            *self.leased.borrow_mut().entry(key).or_default() += lease - 1;
        }
        granted
    }
}

fn every_period(tidy: impl Fn() + 'static) {
    actix::spawn(async move {
        loop {
            tokio::time::sleep(TIDY_PERIOD).await;
            tidy();
        }
    });
}
