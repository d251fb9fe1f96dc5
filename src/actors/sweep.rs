//! What every replica does by the clock: expire holds, and number events.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};
use tokio::sync::watch;

use super::sender::{CommandSender, Limits};
use crate::{
    domain::{Change, Command, Order, Outcome},
    metrics::Metrics,
    postgres::{Result, Store},
};

const PERIOD: Duration = Duration::from_millis(100);

pub fn start(
    store: Store,
    sender: CommandSender,
    limits: Limits,
    metrics: Arc<Metrics>,
    feed_head: watch::Sender<i64>,
) {
    let numbering = store.clone();
    actix::spawn(repeat("numbering events", async move || {
        let head = numbering.number_events().await?;
        feed_head
            .send_if_modified(|known| std::mem::replace(known, head.position) != head.position);
        Ok(head.more)
    }));
    // Half of the permits are always left for callers' own commands.
    let share = (limits.waiting_changes / 2).max(1);
    actix::spawn(repeat("expiring holds", async move || {
        expire(&store, &sender, share, &metrics).await
    }));
}

/// Runs `step` for ever, and without a pause while it says that there is more to do.
async fn repeat(job: &str, step: impl AsyncFn() -> Result<bool>) {
    let mut failing = false;
    loop {
        let result = AssertUnwindSafe(step()).catch_unwind().await.unwrap_or(Ok(false));
        match &result {
            Err(error) if !failing => log::warn!("{job} has stopped for now: {error}"),
            Ok(_) if failing => log::info!("{job} has resumed"),
            _ => {}
        }
        failing = result.is_err();
        if !matches!(result, Ok(true)) {
            tokio::time::sleep(PERIOD).await;
        }
    }
}

async fn expire(
    store: &Store,
    sender: &CommandSender,
    share: u32,
    metrics: &Metrics,
) -> Result<bool> {
    let (due, more) = store.claim_due_holds(share.min(4096) as i32).await?;
    let mut lag_micros = 0;
    for holds in due.chunks(share as usize) {
        let expiries = holds.iter().map(|&id| sender.submit(Command::Change(id, Change::Expire)));
        for outcome in join_all(expiries).await.into_iter().flatten() {
            if let Outcome::Order { order, .. } = outcome
                && let Order { closed_at: Some(closed), expires_at: Some(due), .. } = *order
            {
                lag_micros = lag_micros.max(closed.micros() - due.micros());
            }
        }
    }
    if !due.is_empty() {
        metrics.expiry_lag_seconds.observe(lag_micros as f64 / 1e6);
    }
    Ok(more)
}
