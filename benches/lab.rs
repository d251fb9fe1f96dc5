//! The servers under test. Every run gets a new database, migrated, empty and analysed.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use stockade::{
    cli::load::{Load, Target},
    cli::local::{Postgres, Redis},
};
use tempfile::TempDir;
use tokio_postgres::NoTls;

use crate::{
    baselines::{Design, Setup, Tuning},
    harness::{ADMIN, SHOP, Server, with},
};

/// Sized as for any busy database, and the same for every design. Durability is at its defaults.
pub const POSTGRES: &[&str] = &["shared_buffers=2GB", "min_wal_size=2GB", "max_wal_size=16GB"];
pub const CONNECTIONS: usize = 256;
pub const HOT: &str = "HOT-ITEM";
pub const PLENTY: i64 = 1_000_000_000;

pub struct Lab {
    pub postgres: Postgres,
    pub rounds: usize,
    pub run_length: Duration,
    home: TempDir,
}

/// One deployment. Its parts stop when it is dropped.
pub struct Rig {
    pub server: Server,
    pub redis: Option<Redis>,
    pub database_url: String,
}

impl Lab {
    pub async fn open(rounds: usize, seconds: u64) -> Result<Self> {
        // Beside the build, since the usual temporary folder may be in memory, where fsync is free.
        let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let postgres = Postgres::launch(&home.path().join("postgres"), POSTGRES)?;
        // A database in use writes its log into old files. A new one stalls a commit to make each.
        let wear = "SELECT pg_logical_emit_message(true, '', repeat(' ', 16000000))
                    FROM generate_series(1, 32)";
        connect(&postgres.url("postgres")).await?.batch_execute(wear).await?;
        Ok(Self { postgres, rounds, run_length: Duration::from_secs(seconds), home })
    }

    pub fn load(&self) -> Load {
        Load::lasting(self.run_length, CONNECTIONS)
    }

    pub fn scratch(&self, name: &str) -> std::path::PathBuf {
        self.home.path().join(name)
    }

    pub fn redis(&self, settings: &[&str]) -> Result<Redis> {
        Redis::launch(&self.scratch(&format!("redis-{}", rand::random::<u32>())), settings)
    }

    /// Stockade with its default settings but for `environment`, selling `stock` of the hot item.
    pub async fn stockade(&self, stock: i64, environment: &[(&str, &str)]) -> Result<Rig> {
        let cluster = connect(&self.postgres.url("postgres")).await?;
        for sql in ["DROP DATABASE IF EXISTS bench (FORCE)", "CREATE DATABASE bench"] {
            cluster.batch_execute(sql).await?;
        }
        let database_url = self.postgres.url("bench");
        let rig =
            Rig { server: Server::start(&database_url, environment), redis: None, database_url };
        rig.server.add_item(HOT, stock, item_settings(json!({}))).await;
        rig.execute("ANALYZE").await?;
        rig.execute("CHECKPOINT").await?;
        Ok(rig)
    }

    /// The same database and item, behind any design.
    pub async fn deploy(&self, design: Design, tuning: Tuning, stock: i64) -> Result<Rig> {
        let rig = self.stockade(stock, &[]).await?;
        if design == Design::Stockade {
            return Ok(rig);
        }
        let Rig { server, database_url, .. } = rig;
        drop(server);
        let redis = design.redis_settings().map(|settings| self.redis(settings)).transpose()?;
        let redis_url = redis.as_ref().map(Redis::url);
        let setup = Setup { design, tuning, stock, database_url: database_url.clone(), redis_url };
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--baseline").arg(serde_json::to_string(&setup)?);
        Ok(Rig { server: Server::run(&mut command)?, redis, database_url })
    }
}

/// A price and a limit of two a buyer, unless `more` says otherwise.
pub fn item_settings(more: Value) -> Value {
    with(json!({"price": {"amount": 12990, "currency": "USD"}, "per_buyer_limit": 2}), more)
}

pub async fn connect(url: &str) -> Result<tokio_postgres::Client> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    actix::spawn(connection);
    Ok(client)
}

pub fn target(server: &Server) -> Result<Target> {
    Target::new(&server.url, SHOP)
}

/// Polls `done` every 5 ms, and returns how long that took.
pub async fn time_until(mut done: impl AsyncFnMut() -> Result<bool>) -> Result<Duration> {
    let started = Instant::now();
    while !done().await? {
        ensure!(started.elapsed() < Duration::from_secs(120), "gave up waiting");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Ok(started.elapsed())
}

/// The most memory that a process has had resident, in MB.
pub fn peak_megabytes(pid: u32) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
}

impl Rig {
    pub fn targets(&self) -> Result<[Target; 1]> {
        Ok([target(&self.server)?])
    }

    pub async fn execute(&self, sql: &str) -> Result<()> {
        Ok(connect(&self.database_url).await?.batch_execute(sql).await?)
    }

    pub async fn orders(&self) -> Result<u64> {
        let database = connect(&self.database_url).await?;
        let count: i64 =
            database.query_one("SELECT count(*) FROM stockade.orders", &[]).await?.get(0);
        Ok(count as u64)
    }

    /// Adds `count` items named `ITEM-0` onwards.
    pub async fn add_items(&self, count: u64, settings: Value) -> Result<()> {
        let settings = item_settings(settings);
        for first in (0..count).step_by(100_000) {
            let item =
                |n| with(json!({"sku": format!("ITEM-{n}"), "quantity": PLENTY}), settings.clone());
            let items: Vec<_> = (first..count.min(first + 100_000)).map(item).collect();
            let import =
                self.server.keyed("/v1/admin/import", &first.to_string(), &json!({"items": items}));
            let report = crate::harness::Answer::to(import).await.expect(200);
            ensure!(report["applied"] == true, "{}", report["problems"][0]);
        }
        Ok(())
    }

    /// An operator's command against this deployment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = crate::harness::stockade();
        command
            .env("STOCKADE_URL", &self.server.url)
            .env("STOCKADE_ADMIN_TOKEN", ADMIN)
            .args(arguments);
        command
    }
}
