//! The connection to Redis, which holds the waiting rooms' lines and the shared rate limits,
//! and never the truth.
//!
//! Each script's keys share a `{hash tag}`, as Redis Cluster requires.

use std::{
    str::FromStr,
    sync::{Arc, LazyLock, Mutex, PoisonError},
    time::{Duration, Instant},
};

use prometheus_client::metrics::gauge::Gauge;
use redis::{
    AsyncConnectionConfig, Client, FromRedisValue, IntoConnectionInfo, RedisError, RedisResult,
    Script, ScriptInvocation, aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use tokio::sync::{Notify, watch};

use crate::domain::{Code, Problem};

/// How long Redis may take to accept a connection, or to answer.
const TIMEOUT: Duration = Duration::from_secs(2);
/// Between probes, and between attempts to connect.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// Redis counts as down until nothing has failed for this long. It is more than the time between
/// two failures of a connection that hangs.
const RECOVERY: Duration = Duration::from_secs(3);

/// A write that stores nothing. A Redis that is full, read-only or closed to this user refuses it,
/// though it would answer a `PING`.
static PROBE: LazyLock<Script> =
    LazyLock::new(|| Script::new("return redis.call('SET', KEYS[1], '', 'XX', 'PX', 1)"));
static DELETE: LazyLock<Script> =
    LazyLock::new(|| Script::new("return redis.call('UNLINK', unpack(KEYS))"));

/// How many calls of one kind a worker may have under way.
pub const CONCURRENT_CALLS: usize = 4;

#[derive(Clone)]
pub struct RedisServer {
    client: Client,
    health: Arc<Health>,
}

/// Of all of a replica's connections, so that an outage is logged once.
#[derive(Default)]
struct Health {
    last_failure: Mutex<Option<Instant>>,
    is_down: Gauge,
}

impl Health {
    fn note_failure(&self, error: &RedisError) {
        let mut last = self.last_failure.lock().unwrap_or_else(PoisonError::into_inner);
        if last.replace(Instant::now()).is_none() {
            log::warn!("calls to Redis are failing: {error}");
            self.is_down.set(1);
        }
    }

    fn note_success(&self) {
        let mut last = self.last_failure.lock().unwrap_or_else(PoisonError::into_inner);
        if last.take_if(|last| last.elapsed() >= RECOVERY).is_some() {
            log::info!("Redis is working again");
            self.is_down.set(0);
        }
    }
}

impl FromStr for RedisServer {
    type Err = RedisError;

    fn from_str(url: &str) -> RedisResult<Self> {
        let tcp = TcpSettings::default().set_nodelay(true);
        let client = Client::open(url.into_connection_info()?.set_tcp_settings(tcp))?;
        Ok(Self { client, health: Arc::default() })
    }
}

/// A connection that is mended in the background. While it is down, calls fail at once instead of
/// queueing behind the attempts to reconnect.
#[derive(Clone)]
pub struct Redis {
    link: watch::Receiver<Link>,
    failed: Arc<Notify>,
    health: Arc<Health>,
}

enum Link {
    Starting,
    Up(MultiplexedConnection),
    Down,
}

impl RedisServer {
    /// Keeps `is_down` at 1 while calls fail on any of the connections made from now on.
    pub fn reporting_to(self, is_down: Gauge) -> Self {
        Self { health: Arc::new(Health { is_down, ..Health::default() }), ..self }
    }

    /// The connection is driven by the runtime that calls this.
    pub fn connect(&self) -> Redis {
        let (publish, link) = watch::channel(Link::Starting);
        let (server, failed) = (self.clone(), Arc::new(Notify::new()));
        let redis = Redis { link, failed: failed.clone(), health: self.health.clone() };
        tokio::spawn(async move {
            while !publish.is_closed() {
                let outcome = server.keep_up(&publish, &failed).await;
                outcome.unwrap_or_else(|error| server.health.note_failure(&error));
                publish.send_replace(Link::Down);
                tokio::time::sleep(HEARTBEAT).await;
            }
        });
        redis
    }

    /// Returns when the connection should be given up.
    async fn keep_up(&self, publish: &watch::Sender<Link>, failed: &Notify) -> RedisResult<()> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let mut connection =
            self.client.get_multiplexed_async_connection_with_config(&config).await?;
        probe().invoke_async::<()>(&mut connection).await?;
        publish.send_replace(Link::Up(connection.clone()));
        let probing = async {
            while !publish.is_closed() {
                tokio::time::sleep(HEARTBEAT).await;
                probe().invoke_async::<()>(&mut connection).await?;
                self.health.note_success();
            }
            Ok(())
        };
        tokio::select! {
            outcome = probing => outcome,
            () = failed.notified() => Ok(()),
        }
    }
}

impl Redis {
    /// Succeeds if Redis takes writes.
    pub async fn check(&self) -> Result<(), Problem> {
        self.run(&probe()).await
    }

    pub async fn delete(&self, keys: impl IntoIterator<Item = String>) -> Result<(), Problem> {
        self.run(&DELETE.key(Vec::from_iter(keys))).await
    }

    /// Any failure costs the connection: after a failover, `READONLY` is cured by nothing else.
    pub async fn run<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, Problem> {
        let mut connection = self.connection().await.ok_or_else(unavailable)?;
        script.invoke_async(&mut connection).await.map_err(|error| {
            self.health.note_failure(&error);
            self.failed.notify_waiters();
            unavailable()
        })
    }

    async fn connection(&self) -> Option<MultiplexedConnection> {
        let mut link = self.link.clone();
        match &*link.wait_for(|link| !matches!(link, Link::Starting)).await.ok()? {
            Link::Up(connection) => Some(connection.clone()),
            Link::Starting | Link::Down => None,
        }
    }
}

fn probe() -> ScriptInvocation<'static> {
    PROBE.key("stockade:{probe}")
}

fn unavailable() -> Problem {
    let detail = "Redis, which keeps the waiting room, is not working. Try again.";
    Code::Unavailable.because(detail).with(|details| details.is_from_redis = true)
}
