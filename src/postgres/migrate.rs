//! Brings the schema up to date.

use anyhow::{Context, Result, ensure};

use super::{Database, Error};

refinery::embed_migrations!("sql/migrations");

impl Database {
    /// Returns the schema's version. Any number of replicas may call this at once.
    pub async fn migrate(&self) -> Result<i32> {
        let pool = self.pool(2);
        let guard = pool.get().await.map_err(Error::from)?;
        let mut worker = pool.get().await.map_err(Error::from)?;

        // refinery runs its own transactions, so the lock is held by one on another connection.
        let lock = "BEGIN ISOLATION LEVEL READ COMMITTED;
                    SET LOCAL lock_timeout = '10min'; SET LOCAL statement_timeout = 0;
                    SET LOCAL idle_in_transaction_session_timeout = '10min';
                    SELECT pg_advisory_xact_lock(1937010539, 1)";
        guard.batch_execute(lock).await.map_err(Error::from)?;

        let state =
            "SELECT current_setting('server_encoding'), current_setting('server_version_num'),
                            to_regnamespace('stockade') IS NOT NULL,
                            to_regclass('stockade.migrations') IS NOT NULL";
        let state = worker.query_typed_one(state, &[]).await.map_err(Error::from)?;
        let (encoding, server): (&str, &str) = (state.get(0), state.get(1));
        ensure!(encoding == "UTF8", "the database's encoding is {encoding}; Stockade needs UTF8");
        ensure!(server.parse::<u32>()? >= 150_000, "Stockade needs PostgreSQL 15 or later");
        if !state.get::<_, bool>(2) {
            worker.batch_execute("CREATE SCHEMA stockade").await.map_err(Error::from)?;
        }

        let mut runner = migrations::runner().set_grouped(true);
        runner.set_migration_table_name("stockade.migrations");
        let known = runner.get_migrations().iter().map(|migration| migration.version()).max();
        let known = known.context("no migrations are compiled in")?;
        if state.get(3) {
            let last = runner.get_last_applied_migration_async(&mut **worker).await?;
            let found = last.map_or(0, |migration| migration.version());
            ensure!(
                found <= known,
                "the database's schema is at version {found}, but this Stockade only knows \
                 {known}: run a newer release"
            );
        }
        runner.run_async(&mut **worker).await.context("cannot migrate the schema")?;
        guard.batch_execute("COMMIT").await.map_err(Error::from)?;
        Ok(known)
    }
}
