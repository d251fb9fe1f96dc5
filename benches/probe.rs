//! Requests at a steady rate, from a thread of their own, to see what a bystander sees.

use std::{ops::Range, thread::JoinHandle, time::Duration};

use anyhow::{Result, anyhow, ensure};
use reqwest::RequestBuilder;
use tokio::{
    sync::oneshot,
    task::JoinSet,
    time::{Instant, interval},
};

use crate::harness::{ADMIN, Answer, Client};

pub struct Probe {
    running: oneshot::Sender<()>,
    thread: JoinHandle<Vec<Sample>>,
}

struct Sample {
    due: Instant,
    took: Duration,
    /// 0 if there was no answer.
    status: u16,
}

pub struct Seen {
    pub requests: usize,
    pub p99_millis: f64,
    /// Requests that got a 503, or no answer.
    pub failures: usize,
}

impl Probe {
    /// Sends each request when it is due, however slow the answers, and times it from then.
    /// `request` is given a client with the admin token, and the request's number.
    pub fn start(
        url: &str,
        per_second: u32,
        request: impl Fn(&Client, usize) -> RequestBuilder + Send + 'static,
    ) -> Self {
        let (client, (running, mut stopped)) = (Client::new(url.into(), ADMIN), oneshot::channel());
        let send = async move {
            let (mut ticks, mut samples) =
                (interval(Duration::from_secs(1) / per_second), JoinSet::new());
            loop {
                let due = tokio::select! {
                    due = ticks.tick() => due,
                    _ = &mut stopped => return samples.join_all().await,
                };
                let answer = Answer::try_to(request(&client, samples.len()));
                samples.spawn(async move {
                    let status = answer.await.map_or(0, |answer| answer.status);
                    Sample { due, took: due.elapsed(), status }
                });
            }
        };
        Self { running, thread: std::thread::spawn(|| actix::System::new().block_on(send)) }
    }

    /// Stops sending, waits for the answers, and sums up the requests that fell due in `window`.
    pub async fn finish(self, window: &Range<Instant>) -> Result<Seen> {
        drop(self.running);
        let samples = tokio::task::spawn_blocking(|| self.thread.join()).await?;
        let mut samples = samples.map_err(|_| anyhow!("the probe panicked"))?;
        samples.retain(|sample| window.contains(&sample.due));
        ensure!(!samples.is_empty(), "the probe sent nothing in that time");
        samples.sort_by_key(|sample| sample.took);
        let statuses = || samples.iter().map(|sample| sample.status);
        let wrong = statuses().find(|status| ![0, 200, 201, 503].contains(status));
        ensure!(wrong.is_none(), "the probe was answered with {wrong:?}");
        Ok(Seen {
            requests: samples.len(),
            p99_millis: samples[samples.len() * 99 / 100].took.as_secs_f64() * 1000.0,
            failures: statuses().filter(|status| [0, 503].contains(status)).count(),
        })
    }
}
