//! One replica's own count of one rate limit.

use std::{
    hash::{BuildHasher, Hash},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use foldhash::quality::RandomState;
use governor::{
    Quota, RateLimiter,
    clock::{Clock, MonotonicClock},
    middleware::NoOpMiddleware,
    state::keyed::DashMapStateStore,
};

/// Asking Redis costs as much as answering a poll, so each replica grants one part in this many of
/// a limit without asking. That is all that most subjects ever use.
const UNSHARED_PART: u32 = 20;
/// How often subjects that have their whole burst again are forgotten.
const TIDY_PERIOD: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Grant {
    /// Within the limit here, but other replicas may have used it up.
    Shared,
    /// Within the part that this replica grants without asking Redis.
    Unshared,
}

/// Keyed by a subject's hash, which takes no allocation and keeps no buyer's id.
type Counts<C> =
    RateLimiter<u64, DashMapStateStore<u64, RandomState>, C, NoOpMiddleware<<C as Clock>::Instant>>;

pub struct LocalRateLimiter<C: Clock = MonotonicClock> {
    pub quota: Quota,
    hasher: RandomState,
    whole: Counts<C>,
    unshared: Counts<C>,
}

impl LocalRateLimiter {
    /// `None` for a rate of 0, which is no limit.
    pub fn start(per_second: u32, burst: NonZeroU32) -> Option<Arc<Self>> {
        let quota = Quota::per_second(NonZeroU32::new(per_second)?).allow_burst(burst);
        let limiter = Arc::new(Self::new(quota, MonotonicClock));
        let tidied = limiter.clone();
        actix::spawn(async move {
            loop {
                tokio::time::sleep(TIDY_PERIOD).await;
                tidied.tidy();
            }
        });
        Some(limiter)
    }
}

impl<C: Clock + Clone> LocalRateLimiter<C> {
    fn new(quota: Quota, clock: C) -> Self {
        let burst = NonZeroU32::new(quota.burst_size().get() / UNSHARED_PART);
        let part = Quota::with_period(quota.replenish_interval() * UNSHARED_PART)
            .expect("a rate is at most one request a nanosecond")
            .allow_burst(burst.unwrap_or(NonZeroU32::MIN));
        let counts = |quota| RateLimiter::new(quota, DashMapStateStore::default(), clock.clone());
        Self { quota, hasher: RandomState::default(), whole: counts(quota), unshared: counts(part) }
    }

    /// Counts a request, unless it is over the limit.
    pub fn take(&self, subject: impl Hash) -> Option<Grant> {
        let key = self.hasher.hash_one(subject);
        self.whole.check_key(&key).ok()?;
        Some(self.unshared.check_key(&key).map_or(Grant::Shared, |()| Grant::Unshared))
    }

    fn tidy(&self) {
        for counts in [&self.whole, &self.unshared] {
            counts.retain_recent();
            counts.shrink_to_fit();
        }
    }
}

#[cfg(test)]
mod tests {
    use governor::clock::FakeRelativeClock;

    use super::*;

    fn limiter(per_second: u32, burst: u32) -> LocalRateLimiter<FakeRelativeClock> {
        let quota = Quota::per_second(per_second.try_into().unwrap());
        LocalRateLimiter::new(quota.allow_burst(burst.try_into().unwrap()), Default::default())
    }

    #[test]
    fn a_subject_gets_its_burst_and_then_its_rate_of_which_a_twentieth_is_unshared() {
        let limiter = limiter(100, 200);
        let drain_after = |seconds, subject: &str| {
            limiter.whole.clock().advance(Duration::from_secs(seconds));
            let grants: Vec<_> = std::iter::from_fn(|| limiter.take(subject)).collect();
            (grants.len(), grants.iter().filter(|grant| **grant == Grant::Unshared).count())
        };
        assert_eq!(drain_after(0, "a"), (200, 10));
        assert_eq!(drain_after(1, "a"), (100, 5));
        assert_eq!([drain_after(0, "b"), drain_after(60, "a")], [(200, 10); 2]);
    }

    #[test]
    fn a_subject_is_forgotten_once_it_has_earned_everything_back_and_no_sooner() {
        let limiter = limiter(5, 10);
        let kept_after = |seconds| {
            limiter.whole.clock().advance(Duration::from_secs(seconds));
            limiter.tidy();
            [limiter.whole.len(), limiter.unshared.len()]
        };
        (0..1000).for_each(|subject| _ = limiter.take(subject));
        assert_eq!(
            [kept_after(0), kept_after(3), kept_after(6)],
            [[1000, 1000], [0, 1000], [0, 0]]
        );
    }
}
