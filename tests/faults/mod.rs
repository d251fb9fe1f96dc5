//! What happens when things break. Every server here is a real process on loopback.
//!
//! `STOCKADE_FAULT_SEED` chooses what the buyers do and when faults strike, and
//! `STOCKADE_FAULT_ROUNDS` how often each fault is repeated.

mod alerts;
mod backup;
mod checker;
mod cluster;
mod container;
mod control;
mod database;
mod decided_ahead;
mod dev;
mod history;
mod isolation;
mod load;
mod metrics;
mod overload;
mod pgbouncer;
mod proxy;
mod readiness;
mod shutdown;
mod startup;
mod tls;
mod under_load;
mod unflushed;
mod upgrades;

use std::process::{Command, ExitStatus};

use stockade::cli::local::Daemon;

use crate::harness::eventually;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn seed() -> u64 {
    setting("STOCKADE_FAULT_SEED", 1)
}

fn rounds() -> std::ops::Range<usize> {
    0..setting("STOCKADE_FAULT_ROUNDS", 1) as usize
}

/// What a command printed. It has to succeed.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

async fn exit_of(process: &mut Daemon) -> ExitStatus {
    eventually("the process exits", async || process.exit_status()).await
}
