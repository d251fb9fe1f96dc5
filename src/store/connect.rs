//! From a libpq connection string to pools of connections.

use std::{collections::HashMap, str::FromStr, time::Duration};

use anyhow::{Context, anyhow};
use deadpool_postgres::{Connect, Manager, ManagerConfig, Pool, Runtime};
use futures_util::future::BoxFuture;
use percent_encoding::percent_decode_str;
use tokio::{runtime::Handle, task::JoinHandle};
use tokio_postgres::{Client, Config, config::TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{error::describe, tls};

/// Where PostgreSQL is, and how to trust it.
#[derive(Clone)]
pub struct Database {
    config: Config,
    tls: MakeRustlsConnect,
}

impl FromStr for Database {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (rest, tls_options) = take_tls_options(text)?;
        let mut config: Config = rest.parse().map_err(|error| anyhow!(describe(&error)))?;
        let (mode, tls) = tls::configure(&tls_options)?;
        config.ssl_mode(mode).target_session_attrs(TargetSessionAttrs::ReadWrite);

        let defaults = Config::new();
        if config.get_application_name().is_none() {
            config.application_name("stockade");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(2));
        }
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(Duration::from_secs(10));
        }
        if config.get_keepalives_idle() == defaults.get_keepalives_idle() {
            config.keepalives_idle(Duration::from_secs(10));
        }
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

/// Takes out the options that the driver does not parse.
fn take_tls_options(text: &str) -> anyhow::Result<(String, HashMap<String, String>)> {
    let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
    let (start, separator) = match text.rfind('?') {
        _ if !is_url => (0, " "),
        Some(mark) => (mark + 1, "&"),
        None => (text.len(), "&"),
    };
    let (mut kept, mut taken) = (Vec::new(), HashMap::new());
    for option in text[start..].split(separator) {
        match option.split_once('=').filter(|(name, _)| tls::OPTIONS.contains(name)) {
            Some((name, value)) if is_url => {
                let value = percent_decode_str(value).decode_utf8().context(name.to_owned())?;
                taken.insert(name.to_owned(), value.into_owned());
            }
            Some((name, value)) => drop(taken.insert(name.into(), value.trim_matches('\'').into())),
            None => kept.push(option),
        }
    }
    Ok((format!("{}{}", &text[..start], kept.join(separator)), taken))
}

impl Database {
    pub(super) fn pool(&self, size: usize) -> Pool {
        let connector = Connector { tls: self.tls.clone(), runtime: Handle::current() };
        let manager =
            Manager::from_connect(self.config.clone(), connector, ManagerConfig::default());
        let hosts = self.config.get_hosts().len().max(1) as u32;
        let per_host = self.config.get_connect_timeout().copied().unwrap_or_default();
        Pool::builder(manager)
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(Duration::from_secs(2)))
            .create_timeout(Some(per_host * hosts + Duration::from_secs(1)))
            .build()
            .expect("the runtime that timeouts need is given")
    }
}

/// Opens connections on one runtime, whichever thread asks: on an HTTP worker's they would wait
/// behind its crowd, and die with it.
struct Connector {
    tls: MakeRustlsConnect,
    runtime: Handle,
}

impl Connect for Connector {
    fn connect(
        &self,
        config: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let (config, tls) = (config.clone(), self.tls.clone());
        let (mut opened, receiver) = tokio::sync::oneshot::channel();
        let task = self.runtime.spawn(async move {
            let attempt = tokio::select! {
                attempt = config.connect(tls) => attempt,
                () = opened.closed() => return,
            };
            match attempt {
                Err(error) => drop(opened.send(Err(error))),
                Ok((client, connection)) => {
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
                // The runtime is shutting down; the pool's timeout answers.
                Err(_) => std::future::pending().await,
            }
        })
    }
}
