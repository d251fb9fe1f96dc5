//! Brings the database up to date: the tables by migrations, and this release's own functions.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use deadpool_postgres::Object;
use refinery::{Migration, Runner};
use sha2::{Digest, Sha256};

use super::{
    connection::{Database, THIS_RELEASE},
    error::Error,
};

refinery::embed_migrations!("sql/migrations");

const FUNCTIONS: [&str; 6] = [
    include_str!("../../sql/functions/1_records.sql"),
    include_str!("../../sql/functions/2_facts.sql"),
    include_str!("../../sql/functions/3_locks.sql"),
    include_str!("../../sql/functions/4_record.sql"),
    include_str!("../../sql/functions/5_decided_ahead.sql"),
    include_str!("../../sql/functions/6_sweeps.sql"),
];

/// All that one release puts in the database.
#[derive(Clone)]
pub struct Schema {
    migrations: Vec<Migration>,
}

impl Default for Schema {
    fn default() -> Self {
        let mut migrations = migrations::runner().get_migrations().clone();
        migrations.sort();
        Self { migrations }
    }
}

impl Schema {
    /// The schema of a later release, which has this one more migration. Upgrades are tested with it.
    pub fn followed_by(mut self, sql: &str) -> Result<Self> {
        let name = format!("V{}__later", self.version() + 1);
        self.migrations.push(Migration::unapplied(&name, sql)?);
        Ok(self)
    }

    pub fn version(&self) -> i32 {
        self.migrations.last().map_or(0, Migration::version)
    }

    /// Where its functions and types go. Any edit to them gives another name.
    pub fn release_schema(&self) -> String {
        let digest = FUNCTIONS.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
        format!("stockade_v{}_{:08x}", self.version(), u32::from_be_bytes(digest.as_chunks().0[0]))
    }

    /// Any number of replicas may call this at once.
    pub async fn install(&self, database: &Database) -> Result<()> {
        let (guard, mut worker) = (database.connect().await?, database.connect().await?);
        // refinery runs its own transactions, so the lock is held by one on another connection.
        let lock = "BEGIN ISOLATION LEVEL READ COMMITTED;
                    SET LOCAL lock_timeout = '1h'; SET LOCAL statement_timeout = 0;
                    SET LOCAL idle_in_transaction_session_timeout = '1h';
                    SELECT pg_advisory_xact_lock(1937010539, 1)";
        guard.batch_execute(lock).await.map_err(Error::from)?;

        let found = prepare(&worker).await?;
        if found > self.version() {
            self.check_is_compatible(&worker, found).await?;
        } else {
            self.migrate(&mut worker, found).await?;
        }
        self.install_functions(&worker).await.context("cannot install this release's functions")?;
        Ok(guard.batch_execute("COMMIT").await.map_err(Error::from)?)
    }

    async fn check_is_compatible(&self, worker: &Object, found: i32) -> Result<()> {
        let oldest = "SELECT oldest_version FROM stockade.compatibility";
        let oldest: i32 = worker.query_typed_one(oldest, &[]).await.map_err(Error::from)?.get(0);
        ensure!(
            oldest <= self.version(),
            "the database's schema is at version {found}, and has rules from version {oldest}, but \
             this Stockade only knows {}: run a newer release",
            self.version()
        );
        Ok(())
    }

    /// With nothing to apply, this still compares the checksums of what was applied.
    async fn migrate(&self, worker: &mut Object, found: i32) -> Result<()> {
        let mut runner = Runner::new(&self.migrations).set_grouped(true);
        runner.set_migration_table_name("stockade.migrations");
        let is_upgrade = (1..self.version()).contains(&found);
        for pending in self.migrations.iter().filter(|it| is_upgrade && it.version() > found) {
            log::info!(
                "migrating to version {}: {}",
                pending.version(),
                pending.name().replace('_', " ")
            );
        }
        let started = Instant::now();
        let report_progress = async {
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                let seconds = started.elapsed().as_secs();
                log::info!(
                    "still migrating, after {seconds} s. If it is stopped, nothing is changed"
                );
            }
        };
        let run = async {
            let mut attempts_left = 5;
            loop {
                match runner.run_async(&mut ***worker).await {
                    // With the batches of replicas that are still running.
                    Err(error) if attempts_left > 0 && is_deadlock(&error) => attempts_left -= 1,
                    result => break result,
                }
            }
        };
        tokio::select! {
            result = run => drop(result.context("cannot migrate the schema")?),
            () = report_progress => {}
        }
        if is_upgrade {
            log::info!("migrated in {:.1} s", started.elapsed().as_secs_f64());
        }
        Ok(())
    }

    async fn install_functions(&self, worker: &Object) -> Result<(), Error> {
        let name = self.release_schema();
        let missing = format!("SELECT to_regnamespace('{name}') IS NULL");
        if worker.query_typed_one(&missing, &[]).await?.get(0) {
            let (functions, version) =
                (FUNCTIONS.concat().replace(THIS_RELEASE, &name), self.version());
            let script = format!(
                "CREATE SCHEMA {name}; {functions}
                 INSERT INTO stockade.releases VALUES ('{name}', {version}) ON CONFLICT DO NOTHING"
            );
            worker.batch_execute(&script).await?;
        }
        Ok(())
    }
}

/// Checks the server, and returns the last migration that the database has had.
async fn prepare(worker: &Object) -> Result<i32> {
    let state = "SELECT current_setting('server_encoding'), current_setting('server_version_num'),
                        to_regnamespace('stockade') IS NOT NULL,
                        to_regclass('stockade.migrations') IS NOT NULL";
    let state = worker.query_typed_one(state, &[]).await.map_err(Error::from)?;
    let (encoding, server): (&str, &str) = (state.get(0), state.get(1));
    ensure!(encoding == "UTF8", "the database's encoding is {encoding}; Stockade needs UTF8");
    ensure!(server.parse::<u32>()? >= 150_000, "Stockade needs PostgreSQL 15 or later");
    if !state.get::<_, bool>(2) {
        worker.batch_execute("CREATE SCHEMA stockade").await.map_err(Error::from)?;
    }
    if !state.get::<_, bool>(3) {
        return Ok(0);
    }
    let last = "SELECT coalesce(max(version), 0) FROM stockade.migrations";
    Ok(worker.query_typed_one(last, &[]).await.map_err(Error::from)?.get(0))
}

fn is_deadlock(error: &refinery::Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref());
    cause.and_then(tokio_postgres::Error::code)
        == Some(&tokio_postgres::error::SqlState::T_R_DEADLOCK_DETECTED)
}
