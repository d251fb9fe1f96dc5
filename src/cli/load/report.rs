//! What a load was answered, and how fast.

use std::{collections::BTreeMap, time::Duration};

use hdrhistogram::Histogram;

#[derive(Debug, Clone)]
pub struct Report {
    pub elapsed: Duration,
    /// Of each request that was answered, in microseconds.
    pub latency: Histogram<u64>,
    /// Requests by status. Those with no answer are under 0.
    pub statuses: BTreeMap<u16, u64>,
}

impl Report {
    pub fn count(&self, status: u16) -> u64 {
        self.statuses.get(&status).copied().unwrap_or(0)
    }

    /// Answers with this status, a second.
    pub fn rate(&self, status: u16) -> f64 {
        self.count(status) as f64 / self.elapsed.as_secs_f64()
    }

    /// Answers of any status, a second.
    pub fn answer_rate(&self) -> f64 {
        self.latency.len() as f64 / self.elapsed.as_secs_f64()
    }

    pub fn percentile_millis(&self, percentile: f64) -> f64 {
        self.latency.value_at_percentile(percentile) as f64 / 1000.0
    }
}
