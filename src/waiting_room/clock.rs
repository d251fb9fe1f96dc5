//! The database's clock, without asking it each time.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use jiff::Timestamp;

use crate::domain::Time;

pub struct DatabaseClock {
    ahead_micros: AtomicI64,
}

impl DatabaseClock {
    pub fn new(now: Time) -> Self {
        Self { ahead_micros: AtomicI64::new(ahead(now)) }
    }

    pub fn set(&self, now: Time) {
        self.ahead_micros.store(ahead(now), Relaxed);
    }

    /// It runs behind the database's by as long as the last reading took to arrive.
    pub fn now(&self) -> Time {
        Time::from_micros(Timestamp::now().as_microsecond() + self.ahead_micros.load(Relaxed))
    }
}

fn ahead(now: Time) -> i64 {
    now.micros() - Timestamp::now().as_microsecond()
}
