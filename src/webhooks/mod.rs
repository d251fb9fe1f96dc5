//! Sends the event feed to the configured endpoints, at least once.
//!
//! Each endpoint has a task of its own, away from the threads that take orders. The feed is the
//! backlog: events are copied into the queue only as fast as the endpoint takes them.

mod endpoint;
mod lag;

use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, stream};
use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use tokio::{sync::watch, task::JoinSet, time::Instant};

use self::endpoint::Endpoint;
use crate::{
    domain::{Event, Time},
    metrics::Metrics,
    postgres::{self, Attempt, Delivery, Store},
    settings::WebhookSettings,
};

/// Deliveries claimed at once.
const ROUND: usize = 512;
/// How many of them are sent at once.
const CONCURRENCY: usize = 32;
/// A round starts no request after this, and so ends well within its claim.
const ROUND_SECONDS: u32 = 2;
const PAUSE: Duration = Duration::from_secs(1);

/// Starts a courier for each endpoint. They finish their rounds and end once `stopping` is set.
pub async fn start(
    settings: &WebhookSettings,
    store: &Store,
    metrics: &Metrics,
    feed_head: watch::Receiver<i64>,
    mut stopping: watch::Receiver<bool>,
) -> anyhow::Result<JoinSet<()>> {
    let mut couriers = JoinSet::new();
    for (name, endpoint) in &settings.endpoints {
        // It goes into a metric's label and the log as it is.
        ensure!(
            name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)),
            "the webhook endpoint {name:?} may have only letters, digits, - and _ in its name"
        );
        if endpoint.has_short_key {
            log::warn!("a secret of the webhook endpoint {name} is short. Use 24 bytes or more");
        }
        store.register_endpoint(name).await?;
        let timeout_seconds = settings.timeout_seconds.get().into();
        let courier = Courier {
            name: name.clone(),
            endpoint: Endpoint::new(endpoint, timeout_seconds)
                .with_context(|| format!("cannot prepare the webhook endpoint {name}"))?,
            claim_seconds: ROUND_SECONDS + timeout_seconds + 5,
            retry_seconds: settings.retry_seconds.clone(),
            store: store.clone(),
            outcomes: Outcomes::new(metrics, name),
            feed_head: feed_head.clone(),
            stopping: stopping.clone(),
        };
        couriers.spawn_local(courier.run());
    }
    let measuring = lag::measure(store, settings.endpoint_names(), metrics);
    couriers.spawn_local(async move {
        tokio::select! {
            () = measuring => {}
            _ = stopping.wait_for(|stopping| *stopping) => {}
        }
    });
    Ok(couriers)
}

/// Sends one endpoint's webhooks, in rounds: claim some deliveries, send them, record the results.
struct Courier {
    name: String,
    endpoint: Endpoint,
    claim_seconds: u32,
    retry_seconds: Vec<u32>,
    store: Store,
    outcomes: Outcomes,
    feed_head: watch::Receiver<i64>,
    stopping: watch::Receiver<bool>,
}

/// One endpoint's counters. They exist from the start, or Prometheus would miss the first failure.
struct Outcomes {
    accepted: Counter,
    failed: Counter,
    dead: Counter,
}

impl Outcomes {
    fn new(metrics: &Metrics, endpoint: &str) -> Self {
        let [accepted, failed, dead] = ["accepted", "failed", "dead"].map(|outcome| {
            let labels = [("endpoint", endpoint.into()), ("outcome", outcome.into())];
            metrics.webhook_attempts.get_or_create(&labels).clone()
        });
        Self { accepted, failed, dead }
    }
}

enum Round {
    Delivered,
    Empty,
    Failed(String),
}

#[derive(Serialize)]
struct Payload<'a> {
    #[serde(flatten)]
    event: &'a Event,
    /// The name that Standard Webhooks gives to `created_at`.
    timestamp: Time,
}

impl Courier {
    async fn run(mut self) {
        let mut failing = false;
        while !*self.stopping.borrow() {
            let round = self.round().await.unwrap_or_else(|error| Round::Failed(error.to_string()));
            match &round {
                Round::Delivered => {
                    failing = false;
                    continue;
                }
                Round::Failed(error) if !std::mem::replace(&mut failing, true) => {
                    log::warn!("webhooks to {} are failing: {error}", self.name);
                }
                _ => {}
            }
            // New events do not hurry an endpoint that is failing.
            tokio::select! {
                Ok(()) = self.feed_head.changed(), if matches!(round, Round::Empty) => {}
                Ok(()) = self.stopping.changed() => {}
                () = tokio::time::sleep(PAUSE) => {}
            }
        }
    }

    async fn round(&self) -> postgres::Result<Round> {
        let claim = async |most: usize| {
            self.store.claim_deliveries(&self.name, most as i64, self.claim_seconds).await
        };
        let mut deliveries = claim(ROUND).await?;
        let room = ROUND - deliveries.len();
        if room > 0 && self.queue_events(room).await? {
            deliveries.extend(claim(room).await?);
        }
        if deliveries.is_empty() {
            return Ok(Round::Empty);
        }

        let until = Instant::now() + Duration::from_secs(ROUND_SECONDS.into());
        let attempt = async |delivery: Delivery| (delivery.id, self.attempt(delivery, until).await);
        let attempts: Vec<_> =
            stream::iter(deliveries).map(attempt).buffer_unordered(CONCURRENCY).collect().await;
        self.store.record_attempts(&attempts).await?;
        self.log_dead_letters(&attempts);
        let any_accepted = attempts.iter().any(|(_, attempt)| matches!(attempt, Attempt::Accepted));
        Ok(match attempts.into_iter().next() {
            Some((_, Attempt::Failed { error, .. })) if !any_accepted => Round::Failed(error),
            _ => Round::Delivered,
        })
    }

    /// An endpoint that rejects only some events is not logged as failing, so this is its only sign.
    fn log_dead_letters(&self, attempts: &[(i64, Attempt)]) {
        let mut errors = attempts.iter().filter_map(|(_, attempt)| match attempt {
            Attempt::Failed { error, retry_seconds: None } => Some(error),
            _ => None,
        });
        if let Some(error) = errors.next() {
            let (name, count) = (&self.name, 1 + errors.count());
            log::warn!("webhooks to {name} became dead letters: {count}. Last error: {error}");
        }
    }

    /// Copies the next events from the feed into the queue, and says whether there were any.
    async fn queue_events(&self, most: usize) -> postgres::Result<bool> {
        let head = *self.feed_head.borrow();
        let cursor = self.store.webhook_cursor(&self.name).await?;
        if cursor >= head {
            return Ok(false);
        }
        let events = self.store.events(cursor, most as i64, false).await?;
        let payload = |event: &Event| {
            serde_json::to_string(&Payload { event, timestamp: event.created_at })
                .expect("events have only string keys")
        };
        let (positions, payloads): (Vec<_>, Vec<_>) =
            events.iter().map(|event| (event.id, payload(event))).unzip();
        let span = (cursor, positions.last().copied().unwrap_or(head));
        self.store.queue_deliveries(&self.name, span, &positions, &payloads).await?;
        Ok(!events.is_empty())
    }

    async fn attempt(&self, delivery: Delivery, until: Instant) -> Attempt {
        if Instant::now() > until || *self.stopping.borrow() {
            return Attempt::NotMade;
        }
        let retry_seconds = self.retry_seconds.get(delivery.attempts as usize).map(jittered);
        let sent = self.endpoint.send(delivery.position, delivery.payload).await;
        let Outcomes { accepted, failed, dead } = &self.outcomes;
        let (counter, attempt) = match (sent, retry_seconds) {
            (Ok(()), _) => (accepted, Attempt::Accepted),
            (Err(error), Some(_)) => (failed, Attempt::Failed { error, retry_seconds }),
            (Err(error), None) => (dead, Attempt::Failed { error, retry_seconds }),
        };
        counter.inc();
        attempt
    }
}

/// Varies a wait by up to a tenth, so that deliveries that failed together do not return together.
fn jittered(seconds: &u32) -> f64 {
    f64::from(*seconds) * rand::random_range(0.9..1.1)
}
