//! Real servers for tests, on free ports, gone when the tests end.

mod client;
mod database;
mod server;

use std::{
    ops::Deref,
    time::{Duration, Instant},
};

pub use client::*;
pub use database::*;
pub use serde_json::{Value, json};
pub use server::*;

/// A fresh database with one replica on it. Dereferences to that replica's admin client.
pub struct Shop {
    pub server: Server,
    pub database: Database,
}

impl Shop {
    pub async fn open() -> Self {
        Self::open_with(&[]).await
    }

    pub async fn open_with(environment: &[(&str, &str)]) -> Self {
        let database = Database::fresh().await;
        Self { server: Server::start(&database.url, environment), database }
    }

    pub fn replica(&self) -> Server {
        Server::start(&self.database.url, &[])
    }
}

impl Deref for Shop {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.server
    }
}

/// Tries until `condition` finds something.
pub async fn eventually<T>(what: &str, mut condition: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = condition().await {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
