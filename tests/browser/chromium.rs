//! Headless Chromium, driven through chromedriver.

use std::{ops::Deref, process::Command};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, Uid},
};
use serde_json::{Map, Value, json};
use stockade::cli::local::{Daemon, free_port};
use tempfile::TempDir;
use thirtyfour::WebDriver;

/// A browser with a new profile. Dereferences to its WebDriver session.
pub struct Browser {
    session: WebDriver,
    driver: Daemon,
    /// Holds the profile, the downloads and whatever else Chromium writes.
    pub(super) home: TempDir,
}

impl Browser {
    pub async fn open() -> Self {
        let home = tempfile::tempdir().unwrap();
        let port = free_port().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={port}"));
        command
            .envs(["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, home.path())));
        let mut driver = Daemon::spawn(&mut command, &home.path().join("driver.log")).unwrap();
        driver.wait_for(|log| log.contains("started successfully").then_some(())).unwrap();

        let profile = format!("--user-data-dir={}", home.path().join("profile").display());
        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
            // Over a pipe, Chromium ends when its driver does, however that comes about.
            "--remote-debugging-pipe",
            "--window-size=1280,900",
            "--lang=en-US",
            &profile,
        ];
        if Uid::effective().is_root() {
            arguments.push("--no-sandbox");
        }
        let preferences = json!({"download.default_directory": home.path().join("downloads")});
        let options = json!({"args": arguments, "prefs": preferences});
        let capabilities = Map::from_iter([("goog:chromeOptions".into(), options)]);
        let session =
            WebDriver::new(format!("http://127.0.0.1:{port}"), capabilities).await.unwrap();
        // Or else dropping it would try to take leave of a driver that has been killed.
        session.clone().leak().unwrap();
        Self { session, driver, home }
    }

    /// Runs the body of a function in the page, and awaits what it returns.
    pub async fn run(&self, script: &str) -> Value {
        self.call(script, vec![]).await.unwrap()
    }

    /// The same, with `arguments`.
    pub async fn call(&self, script: &str, arguments: Vec<Value>) -> anyhow::Result<Value> {
        Ok(self.execute(script, arguments).await?.json().clone())
    }

    /// Sends a command of the DevTools protocol, such as `Emulation.setTimezoneOverride`.
    pub async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.cdp().send_raw(command, parameters).await.unwrap()
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600});
        self.devtools("Emulation.setDeviceMetricsOverride", size).await;
    }
}

impl Deref for Browser {
    type Target = WebDriver;

    fn deref(&self) -> &WebDriver {
        &self.session
    }
}

impl Drop for Browser {
    /// Chromium's processes are all in the group that the driver leads.
    fn drop(&mut self) {
        killpg(Pid::from_raw(self.driver.pid() as i32), Signal::SIGKILL).ok();
    }
}
