//! What a writer learns from its batches, and how it runs the next one. A bad plan costs time, and
//! never gives a wrong answer.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::group::{Group, commands_of};
use crate::{
    domain::{Command, Facts, Item, Sale, SaleId, Sku, Time},
    postgres::{BatchPlan, Committed},
};

/// A commit that takes longer than this is worth working through. It is a few round trips' time.
const SLOW_COMMIT: Duration = Duration::from_millis(1);
/// How long a batch may keep the rest of its writer's items waiting for one item's lock.
const LEAST_PATIENCE: Duration = Duration::from_millis(30);
const MOST_PATIENCE: Duration = Duration::from_secs(1);
const MOST_REMEMBERED: usize = 256;
/// How long the stock and the time are worth remembering.
const MEMORY_SPAN: Duration = Duration::from_secs(2);
/// Two clocks drift apart by less than one part in this many.
const DRIFT: u32 = 10_000;

pub struct Planner {
    memory: Option<Memory>,
    backoff: Backoff,
    /// A bit for each of the last commits, set if it was slow.
    slow_commits: u16,
    patience: Duration,
}

/// The stock as the last batches left it, and the database's time.
struct Memory {
    items: HashMap<Sku, Item>,
    sales: HashMap<SaleId, Sale>,
    /// The database's clock had passed this time at that instant.
    clock: (Time, Instant),
    updated: Instant,
}

/// While deciding from memory keeps failing, as it does with returning buyers in every batch, it is
/// tried less and less often.
#[derive(Default)]
struct Backoff {
    to_skip: u32,
    penalty: u32,
}

impl Default for Planner {
    fn default() -> Self {
        let (memory, backoff) = Default::default();
        Self { memory, backoff, slow_commits: u16::MAX, patience: LEAST_PATIENCE }
    }
}

impl Planner {
    pub fn plan(&mut self, groups: &[Group], thorough: bool) -> BatchPlan {
        let remembered = self.recall(groups).filter(|_| self.backoff.allows());
        BatchPlan { remembered, patience: self.patience, thorough, unlocking: None }
    }

    /// Freeing the locks early costs a second transaction, and a second batch halves the size of
    /// both. With quick commits, each loses about a tenth of the rate.
    pub fn are_commits_slow(&self) -> bool {
        // By a majority: a commit that joins another replica's flush is quick on any disk.
        self.slow_commits.count_ones() > u16::BITS / 2
    }

    pub fn learn(&mut self, was_remembered: bool, committed: &Committed, took: Duration) {
        if was_remembered {
            self.backoff.note(committed.was_decided_ahead);
            self.memory.take_if(|_| !committed.was_decided_ahead);
        }
        self.slow_commits = self.slow_commits << 1 | u16::from(committed.commit_wait > SLOW_COMMIT);
        // Where batches are slow, so are those of the other replicas that it takes turns with.
        self.patience = (took * 3).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        self.remember(committed);
    }

    /// After a wait for a lock that nobody turned out to be keeping.
    pub fn be_more_patient(&mut self) {
        self.patience = (self.patience * 2).min(MOST_PATIENCE);
    }

    fn remember(&mut self, Committed { ledger, heard_at, .. }: &Committed) {
        self.memory.take_if(|memory| {
            memory.items.len() > MOST_REMEMBERED || memory.updated.elapsed() > MEMORY_SPAN
        });
        if ledger.listings().len() > MOST_REMEMBERED {
            return;
        }
        let reading = (ledger.now(), *heard_at);
        let memory = self.memory.get_or_insert_with(|| Memory {
            items: HashMap::default(),
            sales: HashMap::default(),
            clock: reading,
            updated: *heard_at,
        });
        // The reading that was least delayed on its way is the best.
        if memory.time_at(*heard_at) < ledger.now() {
            memory.clock = reading;
        }
        memory.updated = *heard_at;
        for listing in ledger.listings() {
            memory.items.insert(listing.item.sku.clone(), listing.item.clone());
            memory.sales.extend(listing.sale.map(|sale| (sale.id.clone(), sale.clone())));
        }
    }

    /// The facts for a batch of new orders alone, if all of its items are remembered.
    fn recall(&self, groups: &[Group]) -> Option<Facts> {
        let memory =
            self.memory.as_ref().filter(|memory| memory.updated.elapsed() < MEMORY_SPAN)?;
        let mut items = HashMap::default();
        for command in commands_of(groups) {
            let Command::Place(placement) = command else { return None };
            for line in placement.lines.iter() {
                items.insert(&line.sku, memory.items.get(&line.sku)?);
            }
        }
        let sales: HashMap<_, _> = items
            .values()
            .filter_map(|item| memory.sales.get_key_value(item.sale.as_ref()?))
            .collect();
        let (items, sales) =
            (items.into_values().cloned().collect(), sales.into_values().cloned().collect());
        Some(Facts::of_stock(memory.time_at(Instant::now()), items, sales))
    }
}

impl Memory {
    /// Never ahead of the database's clock.
    fn time_at(&self, instant: Instant) -> Time {
        let (time, read_at) = self.clock;
        let elapsed = instant.saturating_duration_since(read_at);
        Time::from_micros(time.micros() + (elapsed - elapsed / DRIFT).as_micros() as i64)
    }
}

impl Backoff {
    const MOST_SKIPPED: u32 = 255;

    fn allows(&mut self) -> bool {
        let allows = self.to_skip == 0;
        self.to_skip = self.to_skip.saturating_sub(1);
        allows
    }

    fn note(&mut self, succeeded: bool) {
        if succeeded {
            self.penalty /= 2;
        } else {
            self.to_skip = self.penalty;
            self.penalty = (self.penalty * 2 + 1).min(Self::MOST_SKIPPED);
        }
    }
}
