//! A private PostgreSQL: on loopback, behind a random password, and with `fsync` on.

use std::{
    fs::{self, DirBuilder, File},
    net::TcpStream,
    os::{
        fd::AsRawFd,
        unix::{fs::DirBuilderExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    sys::signal::Signal,
    unistd::{Uid, User, chown},
};

use super::{Daemon, free_port, kept_secret};

pub struct Postgres {
    /// Holds the cluster in `data`, beside its password and log.
    home: PathBuf,
    /// `home`, kept open for the server's account to reach it by.
    opened: File,
    binaries: PathBuf,
    /// PostgreSQL refuses to run as root.
    account: Option<User>,
    password: String,
    port: u16,
    server: Option<Daemon>,
}

impl Postgres {
    /// Makes a cluster in `home` unless there is one, and starts it with these `name=value`s.
    pub fn launch(home: &Path, settings: &[&str]) -> Result<Self> {
        let mut postgres = Self::at(home)?;
        if !postgres.data().exists() {
            postgres.initialise()?;
        }
        postgres.start(settings)?;
        Ok(postgres)
    }

    /// Prepares `home`, but neither makes a cluster nor starts one.
    pub fn at(home: &Path) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(home)?;
        let account = Uid::effective().is_root().then(unprivileged_account).transpose()?;
        let password = kept_secret(&home.join("password"))?;
        if let Some(account) = &account {
            for path in [home, &home.join("password")] {
                chown(path, Some(account.uid), Some(account.gid))?;
            }
        }
        let opened = File::open(home)?;
        fcntl(&opened, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let version = fs::read_to_string(home.join("data/PG_VERSION")).ok();
        let binaries = find_binaries(version.as_deref().map(str::trim))?;
        let (home, port) = (home.canonicalize()?, free_port()?);
        Ok(Self { home, opened, binaries, account, password, port, server: None })
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://stockade:{}@127.0.0.1:{}/{database}", self.password, self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    /// A path by which the server's account can reach a file in `home`. Other accounts usually may
    /// not enter root's folders, so the path goes through an inherited file descriptor.
    pub fn path(&self, name: &str) -> PathBuf {
        match self.account {
            Some(_) if cfg!(target_os = "linux") => {
                format!("/proc/self/fd/{}/{name}", self.opened.as_raw_fd()).into()
            }
            _ => self.home.join(name),
        }
    }

    /// One of PostgreSQL's programs, to be run as the server's account.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binaries.join(program));
        command.current_dir("/").env("LC_ALL", "C");
        if let Some(account) = &self.account {
            command.uid(account.uid.as_raw()).gid(account.gid.as_raw());
        }
        command
    }

    /// Makes the cluster in another folder and then renames it, so a kill leaves no half-made one.
    fn initialise(&self) -> Result<()> {
        let draft = format!("draft-{}", std::process::id());
        let mut initdb = self.command("initdb");
        initdb.args([
            "--username=stockade",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
        ]);
        initdb.arg("--pwfile").arg(self.path("password")).arg("--pgdata").arg(self.path(&draft));
        let output = initdb.output().context("cannot run initdb")?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(fs::rename(self.home.join(draft), self.data())?)
    }

    /// Starts it, on the same port as before if it has run before, and waits until it is ready.
    pub fn start(&mut self, settings: &[&str]) -> Result<()> {
        self.server = None;
        let started = Instant::now();
        loop {
            self.clear_stale_lock();
            let mut postgres = self.command("postgres");
            postgres.arg("-D").arg(self.path("data")).arg(format!("--port={}", self.port));
            postgres.args(["--listen_addresses=127.0.0.1", "--unix_socket_directories="]);
            postgres.args(settings.iter().map(|setting| format!("--{setting}")));
            let mut server = Daemon::spawn(&mut postgres, &self.home.join("log"))?;
            let error =
                match server.wait_for(|log| log.contains("is ready to accept").then_some(())) {
                    Err(error) => error,
                    Ok(()) => {
                        self.server = Some(server);
                        return Ok(());
                    }
                };
            // The server of an owner that was killed may still be shutting down.
            let passing = ["already exists", "still in use", "already in use"];
            let passing = passing.iter().any(|sign| error.to_string().contains(sign));
            if !passing || started.elapsed() > Duration::from_secs(30) {
                return Err(error.context("PostgreSQL did not start"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// PostgreSQL believes its lock file whenever the process id in it exists, even as a zombie or
    /// as another program. Its shared memory still guards against a server that is really there.
    fn clear_stale_lock(&self) {
        let lock = self.data().join("postmaster.pid");
        let text = fs::read_to_string(&lock).unwrap_or_default();
        let port = text.lines().nth(3).and_then(|port| port.trim().parse::<u16>().ok());
        if port.is_some_and(|port| TcpStream::connect(("127.0.0.1", port)).is_err()) {
            fs::remove_file(lock).ok();
        }
    }

    pub fn stop(&mut self) {
        self.server = None;
    }

    /// Ends every process at once, with no checkpoint: the next start has to recover.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.signal(Signal::SIGQUIT);
        }
    }
}

fn unprivileged_account() -> Result<User> {
    let account = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    account.context("PostgreSQL will not run as root, and there is no postgres or nobody account")
}

/// The first installation on the `PATH`, or else the newest in the usual places. An existing
/// cluster needs the major `version` that made it.
fn find_binaries(version: Option<&str>) -> Result<PathBuf> {
    let mut packaged: Vec<_> =
        ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt"]
            .into_iter()
            .flat_map(|parent| fs::read_dir(parent).into_iter().flatten().flatten())
            .map(|entry| entry.path().join("bin"))
            .collect();
    packaged.sort_by(|a, b| b.cmp(a));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_right = |folder: &PathBuf| {
        let printed = Command::new(folder.join("postgres")).arg("--version").output();
        let printed = printed.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
        let major = printed.ok().and_then(|line| {
            line.split_once(") ")?
                .1
                .split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse::<u32>()
                .ok()
        });
        major.is_some_and(|major| {
            version.map_or(major >= 15, |version| version.parse() == Ok(major))
        })
    };
    (std::env::split_paths(&path).chain(packaged))
        // A link to `initdb` may stand apart from the other programs.
        .filter_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.into()))
        .find(is_right)
        .with_context(|| {
            format!(
                "PostgreSQL {} is not installed. Install it with `apt-get install postgresql` or \
                 `brew install postgresql@17`, or put its `initdb` on the PATH",
                version.unwrap_or("15 or later")
            )
        })
}
