//! Prometheus metrics. No label ever holds a SKU or a buyer.

use std::{
    fmt,
    sync::{Arc, atomic::AtomicU64},
};

use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder, NoLabelSet},
    metrics::{
        MetricType,
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::domain::Code;

pub struct Metrics {
    registry: Registry,
    pub requests: Outcomes,
    /// The requests that failed because Redis did, which `requests` leaves out.
    pub requests_without_redis: Counter,
    pub orders: Outcomes,
    pub orders_replayed: Counter,
    pub request_seconds: Latency,
    pub batch_size: Histogram,
    pub commit_seconds: Histogram,
    pub expiry_lag_seconds: Histogram,
    pub waiting_orders: Gauge,
    pub waiting_changes: Gauge,
    pub live_actors: Gauge,
    pub queue_waiting: Gauge,
    pub queue_passes: Gauge,
    pub queue_admissions: Counter,
    pub redis_down: Gauge,
    /// By `endpoint` and `outcome`.
    pub webhook_attempts: Family<[(&'static str, String); 2], Counter>,
    /// Both by `endpoint`.
    pub webhook_lag_events: Family<[(&'static str, String); 1], Gauge>,
    pub webhook_lag_seconds: Family<[(&'static str, String); 1], Gauge>,
}

/// A counter for success and one for each problem code, all there from the start.
pub struct Outcomes {
    success: Counter,
    problems: Vec<Counter>,
    family: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Outcomes {
    pub fn count(&self, problem: Option<Code>) {
        problem.map_or(&self.success, |code| &self.problems[code as usize]).inc();
    }

    /// By problem code, or `ok`.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let problems = Code::ALL.iter().map(|code| code.name()).zip(&self.problems);
        [("ok", &self.success)].into_iter().chain(problems).map(|(name, count)| (name, count.get()))
    }
}

/// A histogram of seconds whose buckets the dashboard can read. The library's keeps them private.
#[derive(Debug, Clone)]
pub struct Latency {
    sum: Counter<f64, AtomicU64>,
    buckets: Arc<[(f64, Counter)]>,
}

impl Latency {
    fn new() -> Self {
        let bounds = bounds_in_seconds().chain([f64::INFINITY]);
        Self {
            sum: Counter::default(),
            buckets: bounds.map(|bound| (bound, Counter::default())).collect(),
        }
    }

    pub fn observe(&self, seconds: f64) {
        self.sum.inc_by(seconds);
        if let Some((_, count)) = self.buckets.iter().find(|(bound, _)| seconds <= *bound) {
            count.inc();
        }
    }

    /// Each upper bound, and how many times fell between it and the one before.
    pub fn buckets(&self) -> Vec<(f64, u64)> {
        self.buckets.iter().map(|(bound, count)| (*bound, count.get())).collect()
    }
}

impl EncodeMetric for Latency {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let buckets = self.buckets();
        let count = buckets.iter().map(|(_, count)| count).sum();
        encoder.encode_histogram::<NoLabelSet>(self.sum.get(), count, &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}

fn bounds_in_seconds() -> impl Iterator<Item = f64> {
    exponential_buckets(0.000_25, 2.0, 17)
}

struct Builder(Registry);

impl Builder {
    fn add<M: Metric + Clone>(&mut self, name: &str, help: &str, metric: M) -> M {
        self.0.register(name, help, metric.clone());
        metric
    }

    fn gauge(&mut self, name: &str, help: &str) -> Gauge {
        self.add(name, help, Gauge::default())
    }

    fn seconds(&mut self, name: &str, help: &str) -> Histogram {
        self.add(name, help, Histogram::new(bounds_in_seconds()))
    }

    fn outcomes(&mut self, name: &str, help: &str) -> Outcomes {
        let family = self.add(name, help, Family::<[(&str, &str); 1], Counter>::default());
        let counter = |code| family.get_or_create(&[("code", code)]).clone();
        Outcomes {
            success: counter("ok"),
            problems: Code::ALL.iter().map(|code| counter(code.name())).collect(),
            family,
        }
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let mut new = Builder(Registry::with_prefix("stockade"));
        let sizes = Histogram::new(exponential_buckets(1.0, 2.0, 14));
        let requests = new.outcomes("requests", "HTTP requests, by problem code or `ok`");
        let requests_without_redis =
            requests.family.get_or_create(&[("code", "redis_unavailable")]).clone();
        Self {
            requests,
            requests_without_redis,
            orders: new.outcomes("orders", "Orders decided, by problem code or `ok`"),
            orders_replayed: new.add("orders_replayed", "Repeats of a key", Counter::default()),
            request_seconds: new.add(
                "request_seconds",
                "Time to answer, long polls and bulk work aside",
                Latency::new(),
            ),
            batch_size: new.add("batch_size", "Commands in a batch", sizes),
            commit_seconds: new.seconds("commit_seconds", "Time from a batch's lock to its commit"),
            expiry_lag_seconds: new
                .seconds("expiry_lag_seconds", "How overdue the oldest hold of a sweep was"),
            waiting_orders: new.gauge("waiting_orders", "Order lines awaiting a verdict"),
            waiting_changes: new.gauge("waiting_changes", "Other commands awaiting one"),
            live_actors: new.gauge("live_actors", "Items that have an actor"),
            queue_waiting: new.gauge("queue_waiting", "Buyers in line, in all waiting rooms"),
            queue_passes: new.gauge("queue_passes", "Passes that are neither used nor lapsed"),
            queue_admissions: new.add("queue_admissions", "Passes issued", Counter::default()),
            redis_down: new.gauge("redis_down", "1 while calls to a configured Redis fail"),
            webhook_attempts: new.add("webhook_attempts", "Webhooks sent", Family::default()),
            webhook_lag_events: new.add(
                "webhook_lag_events",
                "Events not yet sent once",
                Family::default(),
            ),
            webhook_lag_seconds: new.add(
                "webhook_lag_seconds",
                "The age of the oldest event not yet sent once",
                Family::default(),
            ),
            registry: new.0,
        }
    }
}

impl Metrics {
    pub fn encode(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("writing to a string cannot fail");
        text
    }
}
