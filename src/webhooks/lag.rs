//! Keeps the metrics of how far each endpoint is behind the feed up to date.

use std::time::Duration;

use crate::{metrics::Metrics, postgres::Store};

const INTERVAL: Duration = Duration::from_secs(2);

/// Never ends. It runs apart from the couriers, which a slow endpoint holds up. While the database
/// cannot be read, the gauges keep their last values.
pub fn measure(
    store: &Store,
    endpoints: Vec<String>,
    metrics: &Metrics,
) -> impl Future<Output = ()> + use<> {
    let (events, seconds) =
        (metrics.webhook_lag_events.clone(), metrics.webhook_lag_seconds.clone());
    let store = store.clone();
    async move {
        loop {
            for lag in store.webhook_lag(&endpoints).await.unwrap_or_default() {
                let labels = [("endpoint", lag.endpoint)];
                events.get_or_create(&labels).set(lag.events);
                seconds.get_or_create(&labels).set(lag.seconds);
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }
}
