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
/// Asking Redis costs as much as answering a poll, so each replica grants one part in this many of
/// a limit unasked. That is all that most subjects ever use.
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

struct Allowance {
    whole: DefaultKeyedRateLimiter<u64>,
    unshared: DefaultKeyedRateLimiter<u64>,
    charge: Charge,
    hasher: RandomState,
}

impl Allowance {
    fn start(per_second: u32, burst: NonZeroU32) -> Option<Arc<Self>> {
        let whole = Quota::per_second(NonZeroU32::new(per_second)?).allow_burst(burst);
        let unshared = Quota::with_period(whole.replenish_interval() * UNSHARED_PART)?
            .allow_burst(NonZeroU32::new(burst.get() / UNSHARED_PART).unwrap_or(NonZeroU32::MIN));
        let micros = |requests| (whole.replenish_interval() * requests).as_micros() as u64;
        let allowance = Arc::new(Self {
            whole: DefaultKeyedRateLimiter::keyed(whole),
            unshared: DefaultKeyedRateLimiter::keyed(unshared),
            charge: Charge { cost_micros: micros(1), burst_micros: micros(burst.get()) },
            hasher: RandomState::default(),
        });
        actix::spawn(allowance.clone().keep_tidy());
        Some(allowance)
    }

    async fn keep_tidy(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TIDY_PERIOD).await;
            for counts in [&self.whole, &self.unshared] {
                counts.retain_recent();
                if counts.is_empty() {
                    counts.shrink_to_fit();
                }
            }
        }
    }
}

/// One worker's view of the limits.
pub struct Limiter([Option<Limit>; 2]);

struct Limit {
    own: Arc<Allowance>,
    shared: Option<Gather<String, bool>>,
}

impl Limiter {
    pub fn new(allowances: &Allowances, redis: Option<&Redis>) -> Self {
        Self(allowances.0.clone().map(|own| {
            let own = own?;
            let charge = own.charge;
            let shared = redis.cloned().map(|redis| {
                Gather::start(async move |names: Vec<_>| redis.charge(&names, charge).await)
            });
            Some(Limit { own, shared })
        }))
    }

    /// Counts a request if it can be allowed without waiting. If not, call [`Limiter::check`].
    pub fn allows_at_once(&self, subject: Subject<'_>) -> bool {
        self.limit(subject).is_none_or(|(Limit { own, shared }, key)| {
            (shared.is_none() || own.unshared.check_key(&key).is_ok())
                && own.whole.check_key(&key).is_ok()
        })
    }

    /// Counts a request, or refuses it. If Redis fails, the replica's own count stands.
    pub async fn check(&self, subject: Subject<'_>) -> Result<(), Problem> {
        let Some((Limit { own, shared }, key)) = self.limit(subject) else { return Ok(()) };
        let allowed = own.whole.check_key(&key).is_ok()
            && match shared {
                Some(charges) if own.unshared.check_key(&key).is_err() => {
                    charges.ask(subject.name()).await.unwrap_or(true)
                }
                _ => true,
            };
        match allowed {
            true => Ok(()),
            false => Err(Code::RateLimited.because("Too many requests. Wait a second.")),
        }
    }

    fn limit(&self, subject: Subject<'_>) -> Option<(&Limit, u64)> {
        let limit = match subject {
            Subject::Buyer(_) => self.0[0].as_ref()?,
            Subject::Address(_) => self.0[1].as_ref()?,
        };
        Some((limit, limit.own.hasher.hash_one(subject)))
    }
}
