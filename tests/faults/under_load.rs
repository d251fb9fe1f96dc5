//! One fault at a time, while buyers race on several replicas. The checker has the last word.

use nix::sys::signal::Signal;

use super::{
    cluster::{Cluster, at_ports, slow_down_commits},
    exit_of,
    load::Load,
    proxy::{Fate, Point, Proxy},
    rounds,
};
use crate::harness::{Database, Server};

pub fn replicas<const COUNT: usize>(url: &str) -> [Server; COUNT] {
    std::array::from_fn(|_| Server::start(url, &[]))
}

/// The first replica reaches the database through the proxy, and the second directly.
async fn proxied(database: &Database) -> (Proxy, [Server; 2]) {
    slow_down_commits(database).await;
    let proxy = Proxy::before(&database.url).await;
    let servers = [&proxy.url, &database.url].map(|url| Server::start(url, &[]));
    (proxy, servers)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_can_be_killed_at_any_point_of_a_batch() {
    let database = Database::fresh().await;
    let (proxy, mut servers) = proxied(&database).await;
    let mut load = Load::start(&servers).await;
    let moments = [
        None,
        Some((Point::Flight, Fate::CutBefore)),
        Some((Point::MidWrite, Fate::CutBefore)),
        Some((Point::Commit, Fate::CutBefore)),
        Some((Point::Commit, Fate::CutAfter)),
    ];
    for moment in rounds().flat_map(|_| moments) {
        load.progress().await;
        let caught = match moment {
            Some((point, fate)) => Some((proxy.catch(point).await, fate)),
            None => None,
        };
        servers[0].process.signal(Signal::SIGKILL);
        caught.into_iter().for_each(|(caught, fate)| caught.then(fate));
        load.progress().await;
        servers[0] = Server::start(&proxy.url, &[]);
        load.replace(0, &servers[0]);
    }
    load.assert_promises_held(&database).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn connections_can_be_cut_before_and_after_the_commit_arrives() {
    let database = Database::fresh().await;
    let (proxy, servers) = proxied(&database).await;
    let mut load = Load::start(&servers).await;
    for fate in rounds().flat_map(|_| [Fate::CutBefore, Fate::CutAfter]) {
        load.progress().await;
        proxy.catch(Point::Commit).await.then(fate);
        load.progress().await;
        // The replica hides a few cuts. These go on until it leaves the retry to its clients.
        let enough = load.seen("503 outcome_unknown") + 4;
        for cuts in 0.. {
            if load.seen("503 outcome_unknown") >= enough {
                break;
            }
            assert!(cuts < 200, "clients were never told that their outcome is unknown");
            proxy.catch(Point::Commit).await.then(fate);
        }
    }
    load.assert_promises_held(&database).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_freezes_with_the_locks_does_not_stop_the_others() {
    let database = Database::fresh().await;
    let (proxy, mut servers) = proxied(&database).await;
    let mut load = Load::start(&servers).await;
    for point in rounds().flat_map(|_| [Point::Flight, Point::Commit, Point::MidWrite]) {
        load.progress().await;
        let caught = proxy.catch(point).await;
        servers[0].process.signal(Signal::SIGSTOP);
        load.replace(0, &servers[1]);
        load.progress().await;
        servers[0].process.signal(Signal::SIGCONT);
        load.replace(0, &servers[0]);
        caught.then(Fate::Resume);
    }
    assert!(servers[1].process.log().contains("ended the transaction of a replica"));
    load.assert_promises_held(&database).await;
}

/// With these, a crash loses every commit that did not insist on being flushed.
pub const CARELESS: [&str; 2] = ["synchronous_commit=off", "wal_writer_delay=10s"];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn postgresql_can_crash_even_with_careless_defaults() {
    let settings = [CARELESS[0], CARELESS[1], "default_transaction_isolation=serializable"];
    let mut cluster = Cluster::launch(&settings);
    let servers = replicas::<2>(&cluster.database().url);
    let mut load = Load::start(&servers).await;
    for _ in rounds().flat_map(|_| 0..2) {
        load.progress().await;
        cluster.crash();
        cluster.start(&settings).unwrap();
    }
    load.assert_promises_held(&cluster.database()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn replicas_follow_a_promoted_synchronous_standby() {
    for _ in rounds() {
        let (mut primary, standby) = Cluster::pair().await;
        slow_down_commits(&primary.database()).await;
        let url = primary.database().url;
        let ports = [[primary.port(), standby.port()], [standby.port(), primary.port()]];
        let servers = ports.map(|ports| Server::start(&at_ports(&url, &ports), &[]));
        let mut load = Load::start(&servers).await;
        load.progress().await;

        primary.crash();
        let promoted = Database { url: at_ports(&url, &[standby.port()]) };
        promoted.execute("SELECT pg_promote()").await;
        load.assert_promises_held(&promoted).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn clients_can_hang_up_without_stranding_a_unit() {
    let database = Database::fresh().await;
    slow_down_commits(&database).await;
    let servers = replicas::<2>(&database.url);
    let mut load = Load::start(&servers).await;
    load.start_hanging_up();
    for _ in rounds().flat_map(|_| 0..2) {
        load.progress().await;
    }
    assert!(load.seen("none") > 0);
    load.assert_promises_held(&database).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn replicas_can_be_restarted_one_after_another() {
    let database = Database::fresh().await;
    let mut servers = replicas::<3>(&database.url);
    let mut load = Load::start(&servers).await;
    for index in rounds().flat_map(|_| 0..3) {
        load.progress().await;
        servers[index].process.signal(Signal::SIGTERM);
        assert!(exit_of(&mut servers[index].process).await.success());
        servers[index] = Server::start(&database.url, &[]);
        load.replace(index, &servers[index]);
    }
    load.assert_promises_held(&database).await;
}
