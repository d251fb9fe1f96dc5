//! Private PostgreSQL and Redis servers, run from the installed binaries, for `stockade dev`, the
//! tests and the benchmarks.

mod daemon;
mod postgres;
mod redis;

use std::{fs, io::Write, net::TcpListener, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Context, Result};

pub use self::{daemon::Daemon, postgres::Postgres, redis::Redis};

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// The random secret in `file`, which is made on first use and is readable only by its owner.
pub fn kept_secret(file: &Path) -> Result<String> {
    if let Some(secret) = fs::read_to_string(file).ok().filter(|secret| !secret.is_empty()) {
        return Ok(secret.trim().into());
    }
    let secret = format!("{:032x}", rand::random::<u128>());
    let written = (fs::File::options().write(true).create(true).truncate(true).mode(0o600))
        .open(file)
        .and_then(|mut out| out.write_all(secret.as_bytes()).and_then(|()| out.sync_all()));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(secret)
}
