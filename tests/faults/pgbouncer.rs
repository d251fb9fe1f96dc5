//! Replicas behind PgBouncer.

use std::{fs, process::Command};

use nix::{sys::signal::Signal, unistd::Uid};
use stockade::cli::local::{Daemon, free_port};
use tempfile::TempDir;

use super::{
    cluster::{at_ports, slow_down_commits},
    exit_of,
    load::Load,
    output,
    under_load::replicas,
};
use crate::harness::Database;

fn pgbouncer() -> Command {
    let mut path = std::env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/sbin:/usr/local/sbin");
    let mut command = Command::new("pgbouncer");
    command.env("PATH", path);
    command
}

/// Transaction mode needs prepared statements to be carried across servers.
fn pooling() -> &'static str {
    let version = output(pgbouncer().arg("--version"));
    let numbers = version.split_whitespace().nth(1).unwrap().split('.');
    match numbers.map_while(|part| part.parse().ok()).collect::<Vec<u32>>() >= vec![1, 22, 1] {
        true => "pool_mode = transaction\nmax_prepared_statements = 200\ndefault_pool_size = 5",
        false => "pool_mode = session\ndefault_pool_size = 60",
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_behind_pgbouncer_in_the_tightest_mode_that_it_supports() {
    let (database, folder) = (Database::fresh().await, TempDir::new().unwrap());
    let (url, port) = (url::Url::parse(&database.url).unwrap(), free_port().unwrap());
    let (pooling, users) = (pooling(), folder.path().join("users"));
    println!("{pooling}");
    fs::write(&users, format!(r#""stockade" "{}""#, url.password().unwrap())).unwrap();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = scram-sha-256\nauth_file = {}\nserver_round_robin = 1\n{pooling}\n{}\n",
        url.port().unwrap(),
        users.display(),
        if Uid::effective().is_root() { "user = nobody" } else { "" },
    );
    let file = folder.path().join("pgbouncer.ini");
    fs::write(&file, settings).unwrap();
    let start = || {
        let mut bouncer =
            Daemon::spawn(pgbouncer().arg(&file), &folder.path().join("log")).unwrap();
        bouncer.wait_for(|log| log.contains("process up").then_some(())).unwrap();
        bouncer
    };

    slow_down_commits(&database).await;
    let mut bouncer = start();
    let servers = replicas::<2>(&at_ports(&database.url, &[port]));
    let mut load = Load::start(&servers).await;
    load.progress().await;
    bouncer.signal(Signal::SIGKILL);
    exit_of(&mut bouncer).await;
    bouncer = start();
    load.assert_promises_held(&database).await;
    drop(servers);
    bouncer.signal(Signal::SIGKILL);
}
