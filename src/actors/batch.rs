//! One batch, from its commands to their answers.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    group::{Group, commands_of},
    pending::MAX_WAIT,
};
use crate::{
    domain::{Command, Problem, Verdict},
    metrics::Metrics,
    postgres::{BatchPlan, Committed, Error, Store},
};

pub enum Ending {
    /// `undecided` are the commands that only a thorough batch can decide.
    Committed { committed: Box<Committed>, took: Duration, undecided: Vec<Group> },
    /// It met a lock, and nobody has been answered.
    Locked(Vec<Group>),
    /// Everybody has been answered, apart from `undecided`.
    Failed { undecided: Vec<Group> },
}

pub async fn write(
    store: Store,
    metrics: Arc<Metrics>,
    groups: Vec<Group>,
    plan: BatchPlan,
) -> Ending {
    let commands: Vec<_> = commands_of(&groups).collect();
    let (started, thorough) = (Instant::now(), plan.thorough);
    let (verdicts, committed) = match store.commit_batch(&commands, plan).await {
        Ok(mut committed) => (std::mem::take(&mut committed.verdicts), Some(committed)),
        Err(Error::Locked) => return Ending::Locked(groups),
        Err(error) => (recover(&store, &commands, error, thorough, started).await, None),
    };
    let took = started.elapsed();
    metrics.batch_size.observe(commands.len() as f64);
    metrics.commit_seconds.observe(took.as_secs_f64());

    let (mut verdicts, mut undecided) = (verdicts.into_iter(), Vec::new());
    for Group { commands, receipt } in groups {
        for (pending, verdict) in commands.into_iter().zip(&mut verdicts) {
            match verdict {
                Some(verdict) => pending.answer(verdict),
                None => undecided.push(Group::of(pending)),
            }
        }
        if let Some((mut receipt, committed)) = receipt.zip(committed.as_ref()) {
            receipt.observe(&committed.ledger);
        }
    }
    match committed {
        Some(committed) => Ending::Committed { committed: Box::new(committed), took, undecided },
        None => Ending::Failed { undecided },
    }
}

/// A batch that the database rejects is halved until the command at fault stands alone.
async fn recover(
    store: &Store,
    commands: &[&Command],
    error: Error,
    thorough: bool,
    started: Instant,
) -> Vec<Option<Verdict>> {
    if commands.len() == 1 || !matches!(error, Error::Fault(_) | Error::Conflict(_)) {
        // The sweep reports an outage once, rather than every batch doing so.
        if matches!(error, Error::Unconfirmed(_) | Error::Locked) {
            log::warn!("a batch of {} failed: {error}", commands.len());
        }
        return vec![Some(Err(Problem::from(error))); commands.len()];
    }
    let mut verdicts = Vec::new();
    for half in commands.chunks(commands.len().div_ceil(2)) {
        let plan = BatchPlan {
            patience: Duration::from_secs(1),
            thorough,
            remembered: None,
            unlocking: None,
        };
        let result = match started.elapsed() < MAX_WAIT {
            true => store.commit_batch(half, plan).await,
            false => Err(Error::Busy),
        };
        verdicts.extend(match result {
            Ok(committed) => committed.verdicts,
            Err(error) => Box::pin(recover(store, half, error, thorough, started)).await,
        });
    }
    verdicts
}
