//! What the handlers of all workers share.

use std::{sync::Arc, time::Duration};

use actix_web::web::Data;
use tokio::sync::{Semaphore, watch};

use super::crowd::Crowd;
use crate::{actors::Engine, metrics::Metrics, postgres::Store, settings::Settings};

pub struct State {
    pub(super) shop_store: Store,
    pub(super) operator_store: Store,
    pub(super) engine: Engine,
    pub(super) crowd: Crowd,
    pub(super) metrics: Arc<Metrics>,
    /// How long a body may take to arrive, and then a request to be answered.
    pub(super) deadline: Duration,
    pub(super) webhook_endpoints: Vec<String>,
    pub(super) stopping: watch::Receiver<bool>,
    pub(super) long_polls: Semaphore,
    pub(super) pings: Semaphore,
}

impl State {
    pub fn new(
        settings: &Settings,
        store: Store,
        engine: Engine,
        crowd: Crowd,
        metrics: Arc<Metrics>,
        stopping: watch::Receiver<bool>,
    ) -> Self {
        Self {
            operator_store: store.for_operators(),
            shop_store: store,
            engine,
            crowd,
            metrics,
            deadline: Duration::from_secs(settings.server.request_timeout_seconds.get().into()),
            webhook_endpoints: settings.webhooks.endpoint_names(),
            stopping,
            long_polls: Semaphore::new(256),
            pings: Semaphore::new(1),
        }
    }

    pub(super) fn of(request: &actix_web::HttpRequest) -> &Self {
        request.app_data::<Data<Self>>().expect("every app is given the state")
    }

    pub(super) fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }
}
