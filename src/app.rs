//! Wires a replica together, and takes it apart in order.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use actix::Arbiter;
use actix_web::dev::Server;
use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
};

use crate::{
    actors::Engine,
    http::{self, Crowd, State},
    metrics::Metrics,
    postgres::{Schema, Store},
    settings::Settings,
    webhooks,
};

pub struct Replica {
    pub address: SocketAddr,
    server: Server,
    actors: Option<Arbiter>,
    couriers: JoinSet<()>,
    stopping: watch::Sender<bool>,
    drain_delay: Duration,
}

impl Replica {
    /// Migrates the database and binds the port. Nothing is served until [`Replica::run`].
    pub async fn build(settings: &Settings, schema: &Schema) -> Result<Self> {
        let database = settings.database()?;
        ensure!(!settings.admin_token.is_empty(), "STOCKADE_ADMIN_TOKEN is not set");
        schema.install(&database).await?;
        allow_many_connections();

        let metrics = Arc::new(Metrics::default());
        let store = Store::new(database, schema, settings.database, settings.holds);
        let crowd = Crowd::start(settings, store.for_background(), metrics.clone()).await?;
        let writers = settings.database.writers.get().into();
        let engine = Engine::new(&store, writers, settings.limits, metrics.clone());
        // A lone worker hosts the actors, which saves every request two trips between threads.
        let actors = match http::workers(settings.server.workers) {
            1 => None,
            _ => Some(engine.start_apart().await),
        };

        let (stopping, is_stopping) = watch::channel(false);
        let couriers = webhooks::start(
            &settings.webhooks,
            &store.for_background(),
            &metrics,
            engine.feed_head(),
            is_stopping.clone(),
        )
        .await?;
        let state = State::new(settings, store, engine, crowd, metrics, is_stopping);
        let (server, address) = http::listen(settings, state)
            .with_context(|| format!("cannot listen on {} (STOCKADE_LISTEN)", settings.listen))?;
        let drain_delay = Duration::from_secs(settings.server.drain_delay_seconds.into());
        Ok(Self { address, server, actors, couriers, stopping, drain_delay })
    }

    /// Serves until `stop`, then answers what it has accepted.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { server, actors, couriers, stopping, drain_delay, address } = self;
        let handle = server.handle();
        let mut serving = actix::spawn(server);
        log::info!("listening on http://{address}");
        tokio::select! {
            ended = &mut serving => return Ok(ended??),
            () = stop => log::info!("stopping"),
        }
        stopping.send_replace(true);
        tokio::time::sleep(drain_delay).await;
        handle.stop(true).await;
        // A delivery that is cut off is only claimed, and another replica sends it later.
        tokio::time::timeout(Duration::from_secs(2), couriers.join_all()).await.ok();
        // Every caller has its answer. A batch that is left has none waiting, and may roll back.
        actors.as_ref().map(Arbiter::stop);
        Ok(serving.await??)
    }
}

/// Listens for SIGTERM and SIGINT from now on.
pub fn termination() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The usual soft limit of 1,024 open files is less than a crowd.
pub fn allow_many_connections() {
    let raised = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(soft, hard)| {
        setrlimit(Resource::RLIMIT_NOFILE, hard.min(1 << 20).max(soft), hard)
    });
    if let Err(error) = raised {
        log::warn!("cannot raise the limit on open files: {error}");
    }
}
