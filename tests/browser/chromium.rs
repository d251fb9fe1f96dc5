//! Headless Chromium, driven through chromedriver.

use std::{
    ops::Deref,
    process::Command,
    time::{Duration, Instant},
};

use fantoccini::{
    Client, ClientBuilder, Locator, elements::Element, wd::WebDriverCompatibleCommand,
};
use hyper_util::client::legacy::connect::HttpConnector;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, Uid},
};
use serde_json::{Value, json};
use stockade::local::{Daemon, free_port};
use tempfile::TempDir;

use crate::harness::eventually;

/// A browser with a new profile. Dereferences to its WebDriver session.
pub struct Browser {
    session: Client,
    driver: Daemon,
    /// Holds the profile, the downloads and whatever else Chromium writes.
    home: TempDir,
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
        let session = ClientBuilder::new(HttpConnector::new())
            .capabilities([("goog:chromeOptions".into(), options)].into_iter().collect())
            .connect(&format!("http://127.0.0.1:{port}"))
            .await
            .unwrap();
        Self { session, driver, home }
    }

    /// Runs the body of a function in the page, and awaits what it returns.
    pub async fn run(&self, script: &str) -> Value {
        self.execute(script, vec![]).await.unwrap()
    }

    /// Sends a command of the DevTools protocol, such as `Emulation.setTimezoneOverride`.
    pub async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.issue_cmd(DevTools(json!({"cmd": command, "params": parameters}))).await.unwrap()
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600});
        self.devtools("Emulation.setDeviceMetricsOverride", size).await;
    }

    /// Waits for an element that matches the selector.
    pub async fn element(&self, selector: &str) -> Element {
        eventually(selector, async || self.find(Locator::Css(selector)).await.ok()).await
    }

    /// Waits until the element can be clicked, and clicks it.
    pub async fn click(&self, selector: &str) {
        eventually(selector, async || self.element(selector).await.click().await.ok()).await;
    }

    /// Waits until the visible text of the first match for the selector contains `text`.
    pub async fn sees(&self, selector: &str, text: &str) {
        let script = "return document.querySelector(arguments[0])?.innerText";
        let started = Instant::now();
        loop {
            let shown = self.execute(script, vec![json!(selector)]).await.unwrap_or_default();
            if shown.as_str().is_some_and(|shown| shown.contains(text)) {
                return;
            }
            assert!(started.elapsed().as_secs() < 60, "{selector} lacks {text:?}: {shown}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits for a download of this name, and removes it.
    pub async fn downloaded(&self, name: &str) -> String {
        let path = self.home.path().join("downloads").join(name);
        let read = async || std::fs::read_to_string(&path).ok().filter(|text| !text.is_empty());
        let text = eventually(name, read).await;
        std::fs::remove_file(path).unwrap();
        text
    }
}

impl Deref for Browser {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.session
    }
}

impl Drop for Browser {
    /// Chromium's processes are all in the group that the driver leads.
    fn drop(&mut self) {
        killpg(Pid::from_raw(self.driver.pid() as i32), Signal::SIGKILL).ok();
    }
}

#[derive(Debug)]
struct DevTools(Value);

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(
        &self,
        base: &url::Url,
        session: Option<&str>,
    ) -> Result<url::Url, url::ParseError> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap_or_default()))
    }

    fn method_and_body(&self, _: &url::Url) -> (reqwest::Method, Option<String>) {
        (reqwest::Method::POST, Some(self.0.to_string()))
    }
}

#[tokio::test]
async fn a_dropped_browser_leaves_no_process_behind() {
    let browser = Browser::open().await;
    browser.goto("data:text/html,<h1>Hello</h1>").await.unwrap();
    browser.sees("h1", "Hello").await;
    let home = browser.home.path().display().to_string();
    let running = || {
        let listing = Command::new("ps").args(["-Aww", "-o", "args"]).output().unwrap().stdout;
        String::from_utf8_lossy(&listing).contains(&home)
    };
    assert!(running());
    drop(browser);
    eventually("Chromium has ended", async || (!running()).then_some(())).await;
}
