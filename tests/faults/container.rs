//! What the image and the compose file rely on.

use nix::sys::signal::Signal;
use stockade::cli::local::{Daemon, free_port};

use super::{cluster::until_counted, exit_of};
use crate::harness::{Database, Shop, connect, eventually, serve, stockade};

/// Runs the health check, and returns its complaint.
fn complaint(address: &str) -> Option<String> {
    let mut check = stockade();
    let output = check.arg("ready").env("STOCKADE_LISTEN", address).output();
    let output = output.unwrap();
    (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
}

#[tokio::test]
async fn the_health_check_passes_only_while_a_replica_is_ready() {
    let mut shop = Shop::open_with(&[("STOCKADE_SERVER__DRAIN_DELAY_SECONDS", "600")]).await;
    let address = shop.url.replace("http://", "");
    assert_eq!(complaint(&address), None);

    shop.server.process.signal(Signal::SIGTERM);
    let stopping = eventually("the check fails", async || complaint(&address)).await;
    shop.server.process.signal(Signal::SIGKILL);
    assert!(stopping.contains("503") && stopping.contains("stopping"), "{stopping}");

    let absent = complaint(&format!("127.0.0.1:{}", free_port().unwrap())).unwrap();
    assert!(absent.contains("Connection refused"), "{absent}");
}

#[tokio::test]
async fn sigterm_stops_a_replica_that_is_waiting_to_migrate() {
    let database = Database::empty().await;
    let blocker = connect(&database.url).await;
    blocker.batch_execute("BEGIN; CREATE SCHEMA stockade").await.unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut replica = Daemon::spawn(&mut serve(&database.url, &[]), log.path()).unwrap();
    let waiting = "SELECT count(*) FROM pg_stat_activity
                   WHERE datname = current_database() AND wait_event_type = 'Lock'";
    until_counted(&database, waiting).await;

    replica.signal(Signal::SIGTERM);
    assert!(exit_of(&mut replica).await.success(), "{}", replica.log());
}
