//! A PostgreSQL that one test has to itself, and may break.

use std::ops::{Deref, DerefMut};

use stockade::cli::local::Postgres;
use tempfile::TempDir;

use super::output;
use crate::harness::{Database, eventually};

pub const SYNCHRONOUS: &str = "synchronous_standby_names=*";

pub struct Cluster {
    postgres: Postgres,
    _home: TempDir,
}

impl Cluster {
    pub fn launch(settings: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        Self { postgres: Postgres::launch(home.path(), settings).unwrap(), _home: home }
    }

    /// A primary, and the standby that each of its commits waits for.
    pub async fn pair() -> (Self, Self) {
        let (primary, home) = (Self::launch(&[SYNCHRONOUS]), TempDir::new().unwrap());
        let mut postgres = Postgres::at(home.path()).unwrap();
        let mut copy = postgres.command("pg_basebackup");
        copy.args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname"]);
        output(copy.arg(primary.url("postgres")).arg("--pgdata").arg(postgres.path("data")));
        postgres.start(&[]).unwrap();

        let following = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'";
        until_counted(&primary.database(), following).await;
        (primary, Self { postgres, _home: home })
    }

    pub fn database(&self) -> Database {
        Database { url: self.url("postgres") }
    }
}

impl Deref for Cluster {
    type Target = Postgres;

    fn deref(&self) -> &Postgres {
        &self.postgres
    }
}

impl DerefMut for Cluster {
    fn deref_mut(&mut self) -> &mut Postgres {
        &mut self.postgres
    }
}

/// Makes commits so slow that batches free their locks before the flush, and writers have two out.
/// It applies to the connections that are opened afterwards.
pub async fn slow_down_commits(database: &Database) {
    let name = database.url.rsplit('/').next().unwrap();
    let slow = format!(
        "ALTER DATABASE {name} SET commit_delay = 2000; ALTER DATABASE {name} SET commit_siblings = 0"
    );
    database.execute(&slow).await;
}

/// The same user and database as `url`, at these ports instead.
pub fn at_ports(url: &str, ports: &[u16]) -> String {
    let (user, rest) = url.split_once('@').unwrap();
    let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    format!("{user}@{}/{}", hosts.join(","), rest.split_once('/').unwrap().1)
}

pub fn port_of(url: &str) -> u16 {
    url::Url::parse(url).unwrap().port().unwrap()
}

/// Waits until `sql` counts something.
pub async fn until_counted(database: &Database, sql: &str) {
    eventually(sql, async || (database.number(sql).await > 0).then_some(())).await;
}

/// Runs PL/pgSQL `statements` before orders are inserted, for each `STATEMENT` or each `ROW`.
pub async fn before_insert(database: &Database, each: &str, statements: &str) {
    let trigger = format!(
        "CREATE FUNCTION public.meddle() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN {statements}; RETURN NEW; END $$;
         CREATE TRIGGER meddle BEFORE INSERT ON stockade.orders
         FOR EACH {each} EXECUTE FUNCTION public.meddle()"
    );
    database.execute(&trigger).await;
}
