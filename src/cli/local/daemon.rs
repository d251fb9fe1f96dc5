//! A child process that does not outlive its owner.

use std::{
    fs::File,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

pub struct Daemon {
    child: Child,
    /// A shell that interrupts the child when our end of its input closes, as it does on `kill -9`.
    watchdog: Child,
    log: PathBuf,
}

impl Daemon {
    /// Runs it in a process group of its own, so that Ctrl-C reaches only its owner, who then
    /// stops things in order. Its output replaces `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let output =
            File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let child = (command.spawn())
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let watchdog = Command::new("sh")
            .args(["-c", r#"read _; kill -INT "$0"; kill -CONT "$0""#, &child.id().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { child, watchdog, log: log.into() })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into()
    }

    pub fn exit_status(&mut self) -> Option<std::process::ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub fn signal(&mut self, signal: Signal) {
        // After the child has exited and been waited for, another process may have its id.
        if self.exit_status().is_none() {
            kill(Pid::from_raw(self.pid() as i32), signal).ok();
        }
    }

    /// Waits until `ready` finds what it wants in the log.
    pub fn wait_for<T>(&mut self, ready: impl Fn(&str) -> Option<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            let (ended, log) = (self.exit_status().is_some(), self.log());
            match ready(&log) {
                Some(found) => return Ok(found),
                None if ended || started.elapsed() > Duration::from_secs(120) => bail!("{log}"),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.watchdog.kill().and_then(|()| self.watchdog.wait()).ok();
        self.signal(Signal::SIGINT);
        self.signal(Signal::SIGCONT);
        let started = Instant::now();
        while self.exit_status().is_none() {
            if started.elapsed() > Duration::from_secs(60) {
                self.signal(Signal::SIGKILL);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
