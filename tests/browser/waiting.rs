//! Waiting for a page to be ready. The benchmark shares the browser, but not these.

use std::time::{Duration, Instant};

use serde_json::json;
use thirtyfour::{By, WebElement};

use super::Browser;
use crate::harness::eventually;

impl Browser {
    /// Waits for an element that matches the selector.
    pub async fn element(&self, selector: &str) -> WebElement {
        eventually(selector, async || self.find(By::Css(selector)).await.ok()).await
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
            let shown = self.call(script, vec![json!(selector)]).await.unwrap_or_default();
            if shown.as_str().is_some_and(|shown| shown.contains(text)) {
                return;
            }
            assert!(started.elapsed().as_secs() < 60, "{selector} lacks {text:?}: {shown}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Takes the downloaded CSV file whose name has this start.
    pub async fn downloaded(&self, start: &str) -> String {
        let read = async || {
            let mut files = self.home.path().join("downloads").read_dir().ok()?.flatten();
            let is_wanted = |name: &str| name.starts_with(start) && name.ends_with(".csv");
            let path = files.find(|file| is_wanted(&file.file_name().to_string_lossy()))?.path();
            let text = std::fs::read_to_string(&path).ok().filter(|text| !text.is_empty())?;
            Some((path, text))
        };
        let (path, text) = eventually(start, read).await;
        std::fs::remove_file(path).unwrap();
        text
    }
}
