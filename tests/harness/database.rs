//! One PostgreSQL for the whole run, and a database in it for each test.

use std::{
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use stockade::cli::local::Postgres;
use tokio::sync::OnceCell;
use tokio_postgres::{Client, NoTls};

static SHARED: LazyLock<(Postgres, Child)> = LazyLock::new(|| {
    let home = tempfile::tempdir().unwrap().keep();
    let postgres = Postgres::launch(&home, &["max_connections=1000"]).unwrap();
    // A static is never dropped. The server stops when this process does, and this shell tidies up.
    let tidy = r#"read _; while [ -e "$0/data/postmaster.pid" ]; do sleep 0.1; done; rm -rf "$0""#;
    let mut shell = Command::new("sh");
    shell.args(["-c", tidy]).arg(home).stdout(Stdio::null()).stderr(Stdio::null());
    (postgres, shell.stdin(Stdio::piped()).spawn().unwrap())
});

pub struct Database {
    pub url: String,
}

impl Database {
    /// Has this release's schema and no data. It is a copy of one that was migrated once.
    pub async fn fresh() -> Self {
        static TEMPLATE: OnceCell<String> = OnceCell::const_new();
        let migrate = async || {
            let url = Self::empty().await.url;
            let run = super::stockade().arg("migrate").env("DATABASE_URL", &url).output().unwrap();
            assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
            url.rsplit('/').next().unwrap().to_owned()
        };
        Self::copy_of(TEMPLATE.get_or_init(migrate).await).await
    }

    /// Has no schema, for tests of migrating and restoring.
    pub async fn empty() -> Self {
        Self::copy_of("template0").await
    }

    async fn copy_of(template: &str) -> Self {
        let name = format!("test_{:016x}", rand::random::<u64>());
        let create = format!("CREATE DATABASE {name} TEMPLATE {template}");
        connect(&SHARED.0.url("postgres")).await.batch_execute(&create).await.unwrap();
        Self { url: SHARED.0.url(&name) }
    }

    pub async fn execute(&self, sql: &str) {
        connect(&self.url).await.batch_execute(sql).await.unwrap();
    }

    /// Moves stored times into the past, as if the clock had jumped, and waits until the holds
    /// that fell due have expired.
    pub async fn pass_time(&self, seconds: i64) {
        self.backdate(seconds).await;
        let due =
            "SELECT count(*) FROM stockade.orders WHERE status = 'held' AND expires_at < now()";
        super::eventually("expiry", async || (self.number(due).await == 0).then_some(())).await;
    }

    /// The first half of [`Database::pass_time`].
    pub async fn backdate(&self, seconds: i64) {
        let span = format!("interval '{seconds} s'");
        self.execute(&format!(
            "UPDATE stockade.sales SET starts_at = starts_at - {span}, ends_at = ends_at - {span};
             UPDATE stockade.items SET starts_at = starts_at - {span}, ends_at = ends_at - {span};
             UPDATE stockade.orders
             SET created_at = created_at - {span}, expires_at = expires_at - {span};
             UPDATE stockade.deadlines SET due_at = due_at - {span}"
        ))
        .await;
    }

    /// The one `bigint` that `sql` selects.
    pub async fn number(&self, sql: &str) -> i64 {
        connect(&self.url).await.query_one(sql, &[]).await.unwrap().get(0)
    }
}

pub async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
