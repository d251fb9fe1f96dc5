//! The connection to Redis, which holds the waiting rooms' lines and the shared rate limits,
//! and never the truth.
//!
//! Each script's keys share a `{hash tag}`, as Redis Cluster requires.

use std::{str::FromStr, sync::Arc, time::Duration};

use redis::{
    AsyncConnectionConfig, Client, FromRedisValue, IntoConnectionInfo, RedisError, RedisResult,
    ScriptInvocation, aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use tokio::sync::{Notify, watch};

use crate::domain::{Code, Problem};

/// How long Redis may take to accept a connection, or to answer.
const TIMEOUT: Duration = Duration::from_secs(2);
/// Between pings, and between attempts to connect.
const HEARTBEAT: Duration = Duration::from_millis(500);

/// How many calls of one kind a worker may have under way.
pub const CONCURRENT_CALLS: usize = 4;

#[derive(Clone)]
pub struct RedisServer(Client);

impl FromStr for RedisServer {
    type Err = RedisError;

    fn from_str(url: &str) -> RedisResult<Self> {
        let tcp = TcpSettings::default().set_nodelay(true);
        Client::open(url.into_connection_info()?.set_tcp_settings(tcp)).map(Self)
    }
}

/// A connection that is mended in the background. While it is down, calls fail at once instead of
/// queueing behind the attempts to reconnect.
#[derive(Clone)]
pub struct Redis {
    link: watch::Receiver<Link>,
    failed: Arc<Notify>,
}

enum Link {
    Starting,
    Up(MultiplexedConnection),
    Down,
}

impl RedisServer {
    /// The connection is driven by the runtime that calls this.
    pub fn connect(&self) -> Redis {
        let (publish, link) = watch::channel(Link::Starting);
        let (server, failed) = (self.clone(), Arc::new(Notify::new()));
        let redis = Redis { link, failed: failed.clone() };
        tokio::spawn(async move {
            while !publish.is_closed() {
                let outcome = server.keep_up(&publish, &failed).await;
                if !matches!(publish.send_replace(Link::Down), Link::Down)
                    && let Err(error) = outcome
                {
                    log::warn!("cannot reach Redis: {error}");
                }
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
        let mut connection = self.0.get_multiplexed_async_connection_with_config(&config).await?;
        let ping = redis::cmd("PING");
        ping.exec_async(&mut connection).await?;
        if matches!(publish.send_replace(Link::Up(connection.clone())), Link::Down) {
            log::info!("Redis is answering again");
        }
        let pinging = async {
            while !publish.is_closed() {
                tokio::time::sleep(HEARTBEAT).await;
                ping.exec_async(&mut connection).await?;
            }
            Ok(())
        };
        tokio::select! {
            outcome = pinging => outcome,
            () = failed.notified() => Ok(()),
        }
    }
}

impl Redis {
    pub fn is_down(&self) -> bool {
        matches!(*self.link.borrow(), Link::Down)
    }

    /// Any failure costs the connection: after a failover, `READONLY` is cured by nothing else.
    pub async fn run<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, Problem> {
        let mut connection = self.connection().await.ok_or_else(unavailable)?;
        script.invoke_async(&mut connection).await.map_err(|error| {
            log::warn!("a call to Redis failed: {error}");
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

fn unavailable() -> Problem {
    Code::Unavailable.because("Redis, which keeps the waiting room, is not answering. Try again.")
}
