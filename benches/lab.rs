//! The servers under test. Every run gets a new database, analysed and checkpointed.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use stockade::cli::{
    load::{Load, Target},
    local::{Postgres, Redis},
};
use tempfile::TempDir;
use tokio_postgres::NoTls;

use crate::{
    baselines::{self, Design, Setup, Tuning},
    harness::{ADMIN, SHOP, Server, serve, with},
    proxy::Proxy,
};

/// Sized as for any busy database, and the same for every design. Durability is at its defaults.
pub const POSTGRES: &[&str] =
    &["shared_buffers=2GB", "min_wal_size=2GB", "max_wal_size=16GB", "max_connections=200"];
pub const CONNECTIONS: usize = 256;
pub const HOT: &str = "HOT-ITEM";
pub const PLENTY: i64 = 1_000_000_000;
/// What a commit waits, as if for a standby, where the stores are across a network.
const COMMIT_DELAY: Duration = Duration::from_millis(2);
/// More than a row for each unit has been seen to sell, since it cannot be given [`PLENTY`].
const MOST_UNITS_A_SECOND: i64 = 50_000;

#[derive(clap::Args)]
pub struct Options {
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The length of a run
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// Another build's binary, to run beside this one in headline, deployed, isolation and upgrade
    #[arg(long, value_name = "BINARY")]
    against: Option<PathBuf>,
    /// In deployed, classics and isolation, run only the rows whose names have all of these
    /// comma-separated parts, as in 'stockade,4 replicas'. Repeat it for more rows
    #[arg(long, value_name = "PARTS", conflicts_with = "publish")]
    only: Vec<String>,
    /// Divide the large tables and crowds of deployed, isolation and upgrade by this, for a trial
    #[arg(long, default_value_t = 1, conflicts_with = "publish")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    shrink: u64,
}

pub struct Lab {
    pub postgres: Postgres,
    pub rounds: usize,
    pub run_length: Duration,
    options: Options,
    /// What the binary given with `--against` calls itself.
    other_version: Option<String>,
    home: TempDir,
}

/// How many replicas there are, and where their stores are.
#[derive(Clone, Copy)]
pub struct Site {
    pub replicas: usize,
    /// If there is one, the stores are behind proxies with this delay, and commits are slow.
    pub delay: Option<Duration>,
}

impl Site {
    pub const LOCAL: Self = Self { replicas: 1, delay: None };
}

/// One deployment. Its parts stop when it is dropped.
pub struct Rig {
    /// The first replica.
    pub server: Server,
    pub other_replicas: Vec<Server>,
    pub _proxies: Vec<Proxy>,
    pub redis: Option<Redis>,
    /// Leads straight to the database, past any proxy.
    pub database_url: String,
}

impl Lab {
    pub async fn open(options: Options) -> Result<Self> {
        let other_version = options.against.as_deref().map(version_of).transpose()?;
        // Beside the build, since the usual temporary folder may be in memory, where fsync is free.
        let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let postgres = Postgres::launch(&home.path().join("postgres"), POSTGRES)?;
        // A database in use writes its log into old files. A new one stalls a commit to make each.
        let wear = "SELECT pg_logical_emit_message(true, '', repeat(' ', 16000000))
                    FROM generate_series(1, 32)";
        connect(&postgres.url("postgres")).await?.batch_execute(wear).await?;
        let (rounds, run_length) =
            (options.rounds.into(), Duration::from_secs(options.seconds.into()));
        Ok(Self { postgres, rounds, run_length, options, other_version, home })
    }

    pub fn load(&self) -> Load {
        Load::lasting(self.run_length, CONNECTIONS)
    }

    /// This build, and the other one if there is one.
    pub fn builds(&self) -> &'static [Design] {
        match self.other_version {
            Some(_) => &[Design::Stockade, Design::OtherBuild],
            None => &[Design::Stockade],
        }
    }

    pub fn name(&self, design: Design) -> String {
        match &self.other_version {
            Some(version) if design == Design::OtherBuild => format!("Stockade {version}"),
            _ => design.label().into(),
        }
    }

    /// Whether `--only` lets the row with this name run.
    pub fn wants(&self, row: &str) -> bool {
        let (row, only) = (row.to_lowercase(), &self.options.only);
        let has_all =
            |parts: &String| parts.to_lowercase().split(',').all(|part| row.contains(part.trim()));
        only.is_empty() || only.iter().any(has_all)
    }

    /// `size`, or less under `--shrink`.
    pub fn sized(&self, size: u64) -> u64 {
        size.div_ceil(self.options.shrink)
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn redis(&self, settings: &[&str]) -> Result<Redis> {
        Redis::launch(&self.scratch(&format!("redis-{}", rand::random::<u32>())), settings)
    }

    /// Stockade with its default settings but for `environment`, selling `stock` of the hot item.
    pub async fn stockade(&self, stock: i64, environment: &[(&str, &str)]) -> Result<Rig> {
        self.local(Design::Stockade, stock, environment).await
    }

    /// The same, of either build.
    pub async fn local(
        &self,
        build: Design,
        stock: i64,
        environment: &[(&str, &str)],
    ) -> Result<Rig> {
        self.new_database("template0").await?;
        let rig = self.start(Site::LOCAL, build, environment).await?;
        rig.stock(stock).await?;
        Ok(rig)
    }

    /// The same database and item, behind any design.
    pub async fn deploy(&self, design: Design, tuning: Tuning, stock: i64) -> Result<Rig> {
        self.deploy_at(Site::LOCAL, design, tuning, stock).await
    }

    pub async fn deploy_at(
        &self,
        site: Site,
        design: Design,
        tuning: Tuning,
        stock: i64,
    ) -> Result<Rig> {
        if design.is_stockade() {
            self.new_database("template0").await?;
            let rig = self.start(site, design, &[]).await?;
            rig.stock(stock).await?;
            return Ok(rig);
        }
        let Rig { server, database_url, .. } = self.stockade(stock, &[]).await?;
        drop(server);
        let stock = match design {
            Design::SkipLocked => {
                stock.min(MOST_UNITS_A_SECOND * (i64::from(self.options.seconds) + 1))
            }
            _ => stock,
        };
        let redis = design.redis_settings().map(|settings| self.redis(settings)).transpose()?;
        baselines::install(design, stock, &database_url, redis.as_ref()).await?;

        let mut proxies = Vec::new();
        let mut setup = Setup {
            design,
            tuning,
            stock,
            is_first: true,
            database_url: self.reach_database(site, &mut proxies).await?,
            redis_url: redis.as_ref().map(Redis::url),
        };
        if let (Some(url), Some(delay)) = (&mut setup.redis_url, site.delay) {
            // Redis has no setting that slows its flush, so its round trip takes that much longer.
            let flush =
                if design == Design::RedisLuaDurable { COMMIT_DELAY } else { Duration::ZERO };
            let proxy = Proxy::before(url, delay + flush / 2)?;
            url.clone_from(&proxy.url);
            proxies.push(proxy);
        }
        let mut servers = Vec::new();
        for _ in 0..site.replicas {
            let mut command = Command::new(std::env::current_exe()?);
            let server =
                Server::run(command.arg("--baseline").arg(serde_json::to_string(&setup)?))?;
            // It answers once its pools are full.
            server.get("/empty").await.expect(200);
            servers.push(server);
            setup.is_first = false;
        }
        Ok(Rig {
            server: servers.remove(0),
            other_replicas: servers,
            _proxies: proxies,
            redis,
            database_url,
        })
    }

    /// Replaces the database that runs use with a copy of `template`.
    pub async fn new_database(&self, template: &str) -> Result<()> {
        // Copying files is the quicker way for all but a small database.
        let strategy = if template == "template0" { "wal_log" } else { "file_copy" };
        self.administer("DROP DATABASE IF EXISTS bench (FORCE)").await?;
        self.administer(&format!("CREATE DATABASE bench TEMPLATE {template} STRATEGY {strategy}"))
            .await
    }

    /// Stops the rig, and keeps its database for [`Lab::new_database`].
    pub async fn keep_as_template(&self, rig: Rig, template: &str) -> Result<()> {
        drop(rig);
        self.administer(&format!("DROP DATABASE IF EXISTS {template}")).await?;
        self.administer(&format!("ALTER DATABASE bench RENAME TO {template}")).await
    }

    /// Starts one build's replicas on the database as it stands. The first one migrates it.
    pub async fn start(
        &self,
        site: Site,
        build: Design,
        environment: &[(&str, &str)],
    ) -> Result<Rig> {
        let mut proxies = Vec::new();
        let mut command = serve(&self.reach_database(site, &mut proxies).await?, environment);
        if build == Design::OtherBuild {
            let mut other = Command::new(self.options.against.as_ref().context("no --against")?);
            let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
            other.args(command.get_args()).env_clear().envs(variables);
            command = other;
        }
        let server = Server::run(&mut command)?;
        let others = (1..site.replicas).map(|_| Server::run(&mut command));
        let (other_replicas, database_url) =
            (others.collect::<Result<_>>()?, self.postgres.url("bench"));
        Ok(Rig { server, other_replicas, _proxies: proxies, redis: None, database_url })
    }

    /// Makes the database as slow and as far away as the site says, and returns the replicas' URL.
    async fn reach_database(&self, site: Site, proxies: &mut Vec<Proxy>) -> Result<String> {
        let url = self.postgres.url("bench");
        let Some(delay) = site.delay else { return Ok(url) };
        self.administer(&format!(
            "ALTER DATABASE bench SET commit_delay = {}; ALTER DATABASE bench SET commit_siblings = 0",
            COMMIT_DELAY.as_micros()
        ))
        .await?;
        let proxy = Proxy::before(&url, delay)?;
        let url = proxy.url.clone();
        proxies.push(proxy);
        Ok(url)
    }

    async fn administer(&self, sql: &str) -> Result<()> {
        Ok(connect(&self.postgres.url("postgres")).await?.batch_execute(sql).await?)
    }
}

fn version_of(binary: &Path) -> Result<String> {
    let output = Command::new(binary).arg("--version").output();
    let output = output.with_context(|| format!("cannot run {}", binary.display()))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let version = printed.trim().strip_prefix("stockade ");
    Ok(version.with_context(|| format!("{} is not Stockade", binary.display()))?.into())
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
    megabytes(pid, "VmHWM:")
}

pub fn resident_megabytes(pid: u32) -> Result<f64> {
    megabytes(pid, "VmRSS:")
}

fn megabytes(pid: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap_or_default();
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
}

impl Rig {
    async fn stock(&self, units: i64) -> Result<()> {
        self.server.add_item(HOT, units, item_settings(json!({}))).await;
        self.execute("ANALYZE; CHECKPOINT").await
    }

    /// One for each replica.
    pub fn targets(&self) -> Result<Vec<Target>> {
        std::iter::once(&self.server).chain(&self.other_replicas).map(target).collect()
    }

    pub async fn execute(&self, sql: &str) -> Result<()> {
        Ok(connect(&self.database_url).await?.batch_execute(sql).await?)
    }

    pub async fn orders(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM stockade.orders").await
    }

    /// The one `bigint` that `sql` selects.
    pub async fn count(&self, sql: &str) -> Result<u64> {
        let count: i64 = connect(&self.database_url).await?.query_one(sql, &[]).await?.get(0);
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
