//! Where an export goes. Another thread writes it, so that a slow disk or pipe holds up neither the
//! download nor Ctrl-C.

use std::io::{self, Write};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use tokio::{sync::mpsc, task::JoinHandle};

pub struct Sink {
    parts: mpsc::Sender<Vec<u8>>,
    writing: JoinHandle<io::Result<()>>,
    bar: ProgressBar,
}

impl Sink {
    /// `start` is written only with the first part, so an export that fails at once leaves nothing.
    pub fn new(
        mut file: impl Write + Send + 'static,
        start: &'static str,
        bar: ProgressBar,
    ) -> Self {
        let (parts, mut received) = mpsc::channel::<Vec<u8>>(1);
        let writing = tokio::task::spawn_blocking(move || {
            let mut start = Some(start);
            while let Some(part) = received.blocking_recv() {
                file.write_all(start.take().unwrap_or_default().as_bytes())?;
                file.write_all(&part)?;
            }
            file.flush()
        });
        Self { parts, writing, bar }
    }

    /// Fails if the writer has stopped. `finish` then gives the cause.
    pub async fn write(&mut self, part: Vec<u8>, entries: u64) -> Result<()> {
        self.bar.inc(entries);
        self.parts.send(part).await.ok().context("the writer has stopped")
    }

    /// Returns how many entries were written.
    pub async fn finish(self) -> io::Result<u64> {
        drop(self.parts);
        self.writing.await??;
        Ok(self.bar.position())
    }
}
