//! One replica's count of one rate limit, by the generic cell rate algorithm: all that is kept of a
//! subject is when it will have a whole burst again.

use std::{
    hash::{BuildHasher, Hash},
    num::NonZeroU32,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use foldhash::{HashMap, quality::RandomState};

use super::shared::Charge;

/// Asking Redis costs as much as answering a poll, so each replica grants one part in this many of
/// a limit unasked. That is all that most subjects ever use.
const UNSHARED_PART: u64 = 20;
/// So that workers seldom meet, and growing or tidying a table holds up few requests, briefly.
const SHARDS: usize = 64;
/// How often memory is given back. A table in use is also tidied whenever it is full.
const TIDY_PERIOD: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Grant {
    /// Within the limit here, but other replicas may have used it up.
    Shared,
    /// Within the part that this replica grants unasked.
    Unshared,
}

pub struct LocalRateLimiter {
    pub whole: Charge,
    unshared: Charge,
    started: Instant,
    hasher: RandomState,
    shards: [Mutex<HashMap<u64, Debts>>; SHARDS],
}

/// When each will have been earned back, in microseconds since the start.
#[derive(Default)]
struct Debts {
    whole: u64,
    unshared: u64,
}

impl LocalRateLimiter {
    /// `None` for a rate of 0, which is no limit.
    pub fn start(per_second: u32, burst: NonZeroU32) -> Option<Arc<Self>> {
        let limiter = Arc::new(Self::new(NonZeroU32::new(per_second)?, burst));
        actix::spawn(limiter.clone().keep_tidy());
        Some(limiter)
    }

    fn new(per_second: NonZeroU32, burst: NonZeroU32) -> Self {
        let (cost, burst) = (1_000_000 / u64::from(per_second.get()), u64::from(burst.get()));
        let charge = |cost_micros, burst| Charge { cost_micros, burst_micros: cost_micros * burst };
        Self {
            whole: charge(cost, burst),
            unshared: charge(cost * UNSHARED_PART, (burst / UNSHARED_PART).max(1)),
            started: Instant::now(),
            hasher: RandomState::default(),
            shards: std::array::from_fn(|_| Mutex::default()),
        }
    }

    /// Counts a request if it can be granted as `least` or better, and otherwise counts nothing.
    pub fn take(&self, subject: impl Hash, least: Grant) -> Option<Grant> {
        self.take_at(self.now(), subject, least)
    }

    fn take_at(&self, now: u64, subject: impl Hash, least: Grant) -> Option<Grant> {
        let key = self.hasher.hash_one(subject);
        let mut shard = lock(&self.shards[key as usize % SHARDS]);
        if shard.len() == shard.capacity() {
            tidy(&mut shard, now);
        }
        let debts = shard.entry(key).or_default();
        let whole = add(debts.whole, self.whole, now)?;
        let unshared = add(debts.unshared, self.unshared, now);
        let grant = if unshared.is_some() { Grant::Unshared } else { Grant::Shared };
        (grant >= least).then(|| {
            *debts = Debts { whole, unshared: unshared.unwrap_or(debts.unshared) };
            grant
        })
    }

    async fn keep_tidy(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TIDY_PERIOD).await;
            self.tidy_all(self.now());
        }
    }

    fn tidy_all(&self, now: u64) {
        self.shards.iter().for_each(|shard| tidy(&mut lock(shard), now));
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }
}

/// Forgets those who owe nothing, and leaves room for half as many again as remain. That bounds
/// the memory, and keeps the table in the processor's cache when most subjects call only once.
fn tidy(shard: &mut HashMap<u64, Debts>, now: u64) {
    shard.retain(|_, debts| debts.whole.max(debts.unshared) > now);
    let room = shard.len() / 2;
    shard.shrink_to(shard.len() + room);
    shard.reserve(room);
}

/// The debt after one more request, unless that would pass the burst.
fn add(debt: u64, charge: Charge, now: u64) -> Option<u64> {
    Some(debt.max(now) + charge.cost_micros).filter(|debt| debt - now <= charge.burst_micros)
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::{Grant::*, *};

    const SECOND: u64 = 1_000_000;

    fn limiter(per_second: u32, burst: u32) -> LocalRateLimiter {
        LocalRateLimiter::new(per_second.try_into().unwrap(), burst.try_into().unwrap())
    }

    #[test]
    fn a_subject_gets_its_burst_and_then_its_rate_of_which_a_twentieth_is_unshared() {
        let limiter = limiter(100, 200);
        let drain = |now, subject: &str, least| {
            std::iter::from_fn(|| limiter.take_at(now, subject, least)).count()
        };
        assert_eq!([drain(0, "a", Unshared), drain(0, "a", Shared)], [10, 190]);
        assert_eq!([drain(SECOND, "a", Unshared), drain(SECOND, "a", Shared)], [5, 95]);
        assert_eq!([drain(SECOND, "b", Shared), drain(60 * SECOND, "a", Shared)], [200, 200]);
    }

    #[test]
    fn a_subject_is_forgotten_once_it_owes_nothing_and_no_sooner() {
        let limiter = limiter(5, 10);
        let kept = |measure: fn(&HashMap<u64, Debts>) -> usize| {
            limiter.shards.iter().map(|shard| measure(&lock(shard))).sum::<usize>()
        };
        (0..1000).for_each(|subject| _ = limiter.take_at(0, subject, Shared));
        limiter.tidy_all(4 * SECOND - 1);
        assert_eq!(kept(HashMap::len), 1000);
        limiter.tidy_all(4 * SECOND);
        assert_eq!(kept(HashMap::capacity), 0);

        // A hundred new subjects a second, each of whom owes for four.
        (0..100_000).for_each(|nth| _ = limiter.take_at(nth * SECOND / 100, nth, Shared));
        assert!((400..4000).contains(&kept(HashMap::len)), "{}", kept(HashMap::len));
    }
}
