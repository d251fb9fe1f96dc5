//! From a libpq connection string to pools of connections to the primary.

use std::{
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{anyhow, ensure};
use deadpool_postgres::{Connect, Manager, ManagerConfig, Object, Pool, QueueMode, Runtime};
use futures_util::future::BoxFuture;
use tokio::{runtime::Handle, sync::watch, task::JoinHandle};
use tokio_postgres::{Client, Config, Error, Socket, tls::MakeTlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{options, tls};
use crate::postgres::error::describe;

type Connection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// Where PostgreSQL is, and how to trust it.
#[derive(Clone)]
pub struct Database(Arc<Hosts>);

struct Hosts {
    /// For each host, the ways to try it: with TLS, without, or both.
    each: Vec<Vec<Config>>,
    /// The host that took the last connection. Starting there, a dead one is waited for only once.
    primary: AtomicUsize,
    timeout: Duration,
    tls: MakeRustlsConnect,
}

impl FromStr for Database {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (rest, taken) = options::take_unsupported(text)?;
        let config: Config = rest.parse().map_err(|error| anyhow!(describe(&error)))?;
        let (ways, tls) = tls::configure(&taken)?;
        let each = options::split_by_host(&config, ways)?;
        ensure!(!each.is_empty(), "it names no host");
        let timeout = config.get_connect_timeout().copied().unwrap_or(options::CONNECT_TIMEOUT);
        let (primary, tls) = (AtomicUsize::new(0), MakeRustlsConnect::new(tls));
        Ok(Self(Arc::new(Hosts { each, primary, timeout, tls })))
    }
}

impl Database {
    /// Its connections are driven by whichever runtime `driver` names when each is opened.
    pub(super) fn pool(
        &self,
        size: usize,
        wait: Duration,
        driver: watch::Receiver<Handle>,
    ) -> Pool {
        let connector = Connector { hosts: self.0.clone(), driver };
        let manager = Manager::from_connect(Config::new(), connector, ManagerConfig::default());
        Pool::builder(manager)
            .max_size(size)
            // The connection used last has the warmest caches.
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(wait))
            .create_timeout(Some(self.0.patience()))
            .build()
            .expect("the runtime that timeouts need is given")
    }

    /// A connection in no pool, driven by the runtime that calls this.
    pub(in crate::postgres) async fn connect(&self) -> crate::postgres::error::Result<Object> {
        let (_, driver) = watch::channel(Handle::current());
        Ok(self.pool(1, Duration::ZERO, driver).get().await?)
    }

    /// Asks the server to stop what a connection is doing.
    pub(super) async fn cancel(&self, client: &Client) {
        let token = client.cancel_token();
        drop(tokio::time::timeout(self.0.timeout, token.cancel_query(self.0.tls.clone())).await);
    }
}

impl Hosts {
    fn patience(&self) -> Duration {
        self.timeout.saturating_mul(self.each.len() as u32).saturating_add(Duration::from_secs(2))
    }

    /// The driver can try several hosts too, but its timeout ends once TCP has connected: it would
    /// wait for ever on a server that hangs. `None` if no host answered at all.
    async fn connect(&self) -> Option<Result<(Client, Connection), Error>> {
        let (first, count) = (self.primary.load(Ordering::Relaxed), self.each.len());
        let timeout = if count == 1 { self.patience() } else { self.timeout };
        let mut failure = None;
        for index in (first..count).chain(0..first) {
            match tokio::time::timeout(timeout, self.connect_to(&self.each[index])).await {
                Ok(Ok(connected)) => {
                    self.primary.store(index, Ordering::Relaxed);
                    return Some(Ok(connected));
                }
                Ok(Err(error)) => failure = failure.or(Some(error)),
                Err(_silent) => {}
            }
        }
        failure.map(Err)
    }

    async fn connect_to(&self, ways: &[Config]) -> Result<(Client, Connection), Error> {
        let connect = async |way: &Config| way.connect(self.tls.clone()).await;
        match (connect(&ways[0]).await, ways.get(1)) {
            (Err(error), Some(other)) => connect(other).await.map_err(|_| error),
            (result, _) => result,
        }
    }
}

/// Opens connections on one runtime, whichever thread asks: on an HTTP worker's they would wait
/// behind its crowd, and die with it.
struct Connector {
    hosts: Arc<Hosts>,
    driver: watch::Receiver<Handle>,
}

impl Connect for Connector {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let hosts = self.hosts.clone();
        let (mut opened, receiver) = tokio::sync::oneshot::channel();
        let task = self.driver.borrow().spawn(async move {
            let attempt = tokio::select! {
                attempt = hosts.connect() => attempt,
                () = opened.closed() => None,
            };
            match attempt {
                None => {}
                Some(Err(error)) => drop(opened.send(Err(error))),
                Some(Ok((client, connection))) => {
                    drop(opened.send(Ok(client)));
                    if let Err(error) = connection.await {
                        log::debug!("a database connection ended: {}", describe(&error));
                    }
                }
            }
        });
        Box::pin(async move {
            match receiver.await {
                Ok(client) => Ok((client?, task)),
                // No host answered, or the runtime is shutting down. The pool's timeout says so.
                Err(_) => std::future::pending().await,
            }
        })
    }
}
