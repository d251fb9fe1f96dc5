//! A private Redis: on loopback, and behind a random password.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;

use super::{Daemon, free_port, kept_secret};

pub struct Redis {
    home: PathBuf,
    password: String,
    port: u16,
    server: Option<Daemon>,
}

impl Redis {
    /// Starts it with these lines of `redis.conf`. Unless they say so, it saves nothing.
    pub fn launch(home: &Path, settings: &[&str]) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(home)?;
        let password = kept_secret(&home.join("password"))?;
        let mut redis = Self { home: home.into(), password, port: free_port()?, server: None };
        redis.start(settings)?;
        Ok(redis)
    }

    pub fn url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}", self.password, self.port)
    }

    /// Starts it, on the same port as before if it has run before, and waits until it is ready.
    pub fn start(&mut self, settings: &[&str]) -> Result<()> {
        self.server = None;
        let Self { port, password, .. } = self;
        let base = format!("bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave \"\"\n");
        fs::write(self.home.join("redis.conf"), base + &settings.join("\n") + "\n")?;
        let mut command = Command::new("redis-server");
        command.arg("./redis.conf").current_dir(&self.home);
        let mut server = Daemon::spawn(&mut command, &self.home.join("log")).context(
            "Redis is needed. Install it with `apt-get install redis-server` or `brew install redis`",
        )?;
        let ready = |log: &str| log.contains("Ready to accept").then_some(());
        server.wait_for(ready).context("Redis did not start")?;
        self.server = Some(server);
        Ok(())
    }

    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.signal(Signal::SIGKILL);
        }
    }
}
