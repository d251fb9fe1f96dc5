//! What failed writes have shown about the database, kept until a probe shows otherwise.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use tokio::{sync::Mutex, time::timeout};

use super::{
    connection::{Pools, Purpose},
    error::{Error, Result},
};

const PROBE_TIME: Duration = Duration::from_secs(2);

pub struct Health {
    pools: Arc<Pools>,
    /// How many commits have gone unconfirmed, and how many of those a later commit has covered.
    unconfirmed: AtomicU64,
    covered: AtomicU64,
    /// Held during a probe of commits. Says when the last one failed.
    probing: Mutex<Option<Instant>>,
    is_out_of_space: AtomicBool,
}

impl Health {
    pub fn new(pools: Arc<Pools>) -> Self {
        let (unconfirmed, covered, probing, is_out_of_space) = Default::default();
        Self { pools, unconfirmed, covered, probing, is_out_of_space }
    }

    /// Learns from a failure, and returns it with its real cause.
    pub async fn diagnose(&self, error: Error) -> Error {
        match error {
            Error::OutOfSpace(_) if !self.is_out_of_space.swap(true, SeqCst) => {
                log::error!("{error}")
            }
            // Once a release has been retired, its statements fail in all sorts of ways.
            Error::Fault(_) if matches!(self.check_writable().await, Err(Error::Retired)) => {
                return Error::Retired;
            }
            _ => {}
        }
        error
    }

    pub fn note_unconfirmed_commit(&self) {
        self.unconfirmed.fetch_add(1, SeqCst);
    }

    /// After a commit has gone unconfirmed, this fails until another is confirmed. With a standby
    /// away, every attempt would otherwise take stock that nobody is told of, and leave a session
    /// waiting on the server.
    pub async fn check_commits(&self) -> Result<()> {
        let is_covered = || self.unconfirmed.load(SeqCst) == self.covered.load(SeqCst);
        if is_covered() {
            return Ok(());
        }
        let arrived = Instant::now();
        let mut failed_at = self.probing.lock().await;
        if is_covered() {
            return Ok(());
        }
        let stalled =
            || Error::Unreachable("commits go unconfirmed: is a synchronous standby away?".into());
        if *failed_at > Some(arrived) {
            return Err(stalled());
        }
        // A probe that is left waiting keeps the row's lock, so there is never a second.
        let commit = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT this_release.prepare_to_write(500, false);
                      UPDATE stockade.compatibility SET oldest_version = oldest_version; COMMIT";
        let unconfirmed = self.unconfirmed.load(SeqCst);
        self.probe(commit).await.map_err(|error| {
            *failed_at = Some(Instant::now());
            if matches!(error, Error::Locked | Error::Disconnected(_)) { stalled() } else { error }
        })?;
        self.covered.store(unconfirmed, SeqCst);
        Ok(())
    }

    /// Fails if a later release has retired this one, or the database is read-only.
    async fn check_writable(&self) -> Result<()> {
        self.probe("SELECT this_release.check_writable()").await
    }

    pub async fn check_ready(&self) -> Result<()> {
        self.check_writable().await?;
        self.check_commits().await?;
        if self.is_out_of_space.load(SeqCst) {
            match self.probe("SELECT this_release.take_some_space()").await {
                // A role that may make no temporary table leaves it to the next order to find out.
                Ok(()) | Err(Error::Fault(_)) => {}
                Err(error) => return Err(error),
            }
            self.is_out_of_space.store(false, SeqCst);
            log::info!("the database has space again");
        }
        Ok(())
    }

    async fn probe(&self, script: &str) -> Result<()> {
        let client = self.pools.take(Purpose::Orders).await?;
        let result = timeout(PROBE_TIME, async { Ok(client.script(script).await?) }).await;
        client.finish(result)
    }
}
