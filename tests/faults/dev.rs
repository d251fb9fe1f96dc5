//! `stockade dev`, treated the way that a laptop treats it.

use std::{path::Path, process::Command};

use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::{exit_of, output};
use crate::harness::{Client, Server, Value, eventually, stockade};

fn dev(data: &Path) -> anyhow::Result<Server> {
    Server::run(stockade().arg("dev").arg("--data").arg(data).env("STOCKADE_LISTEN", "127.0.0.1:0"))
}

/// What follows `label` on its line of the welcome.
fn printed(server: &Server, label: &str) -> String {
    let log = server.process.log();
    let rest = log.lines().find_map(|line| line.trim().strip_prefix(label));
    rest.unwrap_or_else(|| panic!("no {label} in {log}")).trim().into()
}

fn admin(server: &Server) -> Client {
    server.with_token(&printed(server, "Admin token"))
}

fn run_printed_order(server: &Server) -> Value {
    let line = format!("curl {}", printed(server, "curl "));
    serde_json::from_str(&output(Command::new("sh").args(["-c", &line]).env("no_proxy", "*")))
        .unwrap()
}

/// The id and the parent's id of every process that is still running.
fn processes() -> Vec<[u32; 2]> {
    let table = output(Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]));
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let living = rows.filter(|row| !row[2].starts_with('Z'));
    living.map(|row| [row[0], row[1]].map(|id| id.parse().unwrap())).collect()
}

fn descendants(of: u32, table: &[[u32; 2]]) -> Vec<u32> {
    let children = table.iter().filter(|[_, parent]| *parent == of);
    children.flat_map(|&[id, _]| descendants(id, table).into_iter().chain([id])).collect()
}

async fn until_gone(family: &[u32]) {
    assert!(family.len() > 2, "PostgreSQL alone is more processes than {family:?}");
    let gone = async || processes().iter().all(|[id, _]| !family.contains(id)).then_some(());
    eventually("no process is left behind", gone).await;
}

#[tokio::test]
async fn dev_keeps_its_data_through_ctrl_c_and_kill_9_and_leaves_nothing_running() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("my shop");
    let mut first = dev(&data).unwrap();
    let token = printed(&first, "Admin token");
    assert_eq!(run_printed_order(&first)["status"], "held");

    let refusal = dev(&data).err().expect("a second one started").to_string();
    assert!(refusal.contains("another `stockade dev` is using"), "{refusal}");
    assert_eq!(admin(&first).counts("SHOE-42").await, [99, 1, 0]);

    let family = descendants(first.process.pid(), &processes());
    first.process.signal(Signal::SIGINT);
    assert!(exit_of(&mut first.process).await.success());
    until_gone(&family).await;

    let mut second = dev(&data).unwrap();
    assert_eq!(run_printed_order(&second)["status"], "held");
    let family = descendants(second.process.pid(), &processes());
    second.process.signal(Signal::SIGKILL);
    exit_of(&mut second.process).await;

    // Started at once, while the killed one's database may still be shutting down.
    let third = dev(&data).unwrap();
    until_gone(&family).await;
    assert_eq!(printed(&third, "Admin token"), token);
    assert_eq!(admin(&third).counts("SHOE-42").await, [98, 2, 0]);
    admin(&third).assert_audit_is_clean().await;
}
