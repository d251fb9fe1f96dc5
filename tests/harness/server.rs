//! A replica, as its own process.

use std::{ops::Deref, process::Command};

use stockade::cli::local::Daemon;
use tempfile::NamedTempFile;

use super::Client;

pub const ADMIN: &str = "admin-token-for-tests";
pub const SHOP: &str = "shop-token-for-tests";
pub const VIEWER: &str = "viewer-token-for-tests";
pub const METRICS: &str = "metrics-token-for-tests";

/// The binary, with none of the settings of whoever runs the tests.
pub fn stockade() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stockade"));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// `stockade serve` on a free port, with a token for each role.
pub fn serve(database_url: &str, environment: &[(&str, &str)]) -> Command {
    let mut command = stockade();
    command.arg("serve").envs([
        ("DATABASE_URL", database_url),
        ("STOCKADE_LISTEN", "127.0.0.1:0"),
        ("STOCKADE_ADMIN_TOKEN", ADMIN),
        ("STOCKADE_SHOP_TOKEN", SHOP),
        ("STOCKADE_VIEWER_TOKEN", VIEWER),
        ("STOCKADE_METRICS_TOKEN", METRICS),
    ]);
    command.envs(environment.iter().copied());
    command
}

/// Dereferences to a client with the admin token.
pub struct Server {
    pub process: Daemon,
    client: Client,
    _log: NamedTempFile,
}

impl Server {
    pub fn start(database_url: &str, environment: &[(&str, &str)]) -> Self {
        Self::run(&mut serve(database_url, environment)).unwrap()
    }

    /// Waits for it to listen. The error is its output.
    pub fn run(command: &mut Command) -> anyhow::Result<Self> {
        let log = NamedTempFile::new()?;
        let mut process = Daemon::spawn(command, log.path())?;
        let url = process.wait_for(|log| {
            Some(log.split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        })?;
        Ok(Self { process, client: Client::new(url, ADMIN), _log: log })
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- log of {}\n{}", self.url, self.process.log());
        }
    }
}
