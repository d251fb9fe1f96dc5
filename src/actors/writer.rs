//! Group commit. A writer takes whatever queued while its last batch was committing, so a lone
//! command waits for no timer and batches grow with load.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, WrapFuture};

use super::{
    BATCH_WEIGHT,
    pending::{MAX_WAIT, PendingCommand, take_groups},
    respawn::{Respawning, message},
    stock::Receipt,
};
use crate::{
    domain::{Command, Lane, Ledger, Problem, Verdict},
    metrics::Metrics,
    postgres::{Error, Store},
};

pub struct WriterPool(Vec<Respawning<OrderWriter>>);

impl WriterPool {
    pub fn new(store: &Store, size: usize, metrics: &Arc<Metrics>) -> Self {
        let writer = |_| {
            let (store, metrics) = (store.clone(), metrics.clone());
            Respawning::new(move || OrderWriter {
                store: store.clone(),
                metrics: metrics.clone(),
                changes: VecDeque::new(),
                orders: VecDeque::new(),
                writing: false,
            })
        };
        Self((0..size).map(writer).collect())
    }

    pub fn of(&self, lane: Lane) -> &Respawning<OrderWriter> {
        &self.0[lane.among(self.0.len())]
    }
}

/// Commands to decide in this order. Those from a `StockActor` come with its reservation.
pub struct Group {
    pub commands: Vec<PendingCommand>,
    pub reservation: Option<Receipt>,
}
message!(Group);

impl AsMut<Vec<PendingCommand>> for Group {
    fn as_mut(&mut self) -> &mut Vec<PendingCommand> {
        &mut self.commands
    }
}

pub struct OrderWriter {
    store: Store,
    metrics: Arc<Metrics>,
    /// Confirmations and the like have their own share of every batch, ahead of new orders.
    changes: VecDeque<Group>,
    orders: VecDeque<Group>,
    writing: bool,
}

impl OrderWriter {
    fn write_next(&mut self, context: &mut Context<Self>) {
        self.writing = !self.changes.is_empty() || !self.orders.is_empty();
        if !self.writing {
            return;
        }
        let mut groups = take_groups(&mut self.changes, BATCH_WEIGHT / 2);
        groups.extend(take_groups(&mut self.orders, BATCH_WEIGHT));
        // Not a task of the actors' own set, where it could queue behind a crowd with locks held.
        let batch = tokio::spawn(write(self.store.clone(), self.metrics.clone(), groups));
        context.spawn(batch.into_actor(self).map(|_, writer, context| writer.write_next(context)));
    }
}

async fn write(store: Store, metrics: Arc<Metrics>, groups: Vec<Group>) {
    let queued = groups.iter().flat_map(|group| &group.commands);
    let commands: Vec<_> = queued.map(|pending| &*pending.command).collect();
    if commands.is_empty() {
        return;
    }
    let started = Instant::now();
    let (verdicts, ledger) = decide(&store, &commands, started).await;
    metrics.batch_size.observe(commands.len() as f64);
    metrics.commit_seconds.observe(started.elapsed().as_secs_f64());

    let mut verdicts = verdicts.into_iter();
    for Group { commands, reservation } in groups {
        commands
            .into_iter()
            .zip(&mut verdicts)
            .for_each(|(pending, verdict)| pending.answer(verdict));
        if let Some((mut receipt, ledger)) = reservation.zip(ledger.as_ref()) {
            receipt.observe(ledger);
        }
    }
}

/// A batch that the database rejects is halved until the command at fault stands alone.
async fn decide(
    store: &Store,
    commands: &[&Command],
    started: Instant,
) -> (Vec<Verdict>, Option<Ledger>) {
    if started.elapsed() > MAX_WAIT {
        return (vec![Err(Problem::overloaded()); commands.len()], None);
    }
    match store.commit_batch(commands).await {
        Ok((verdicts, ledger)) => (verdicts, Some(ledger)),
        Err(Error::Fault(_) | Error::Conflict(_)) if commands.len() > 1 => {
            let (first, second) = commands.split_at(commands.len() / 2);
            let (mut verdicts, _) = Box::pin(decide(store, first, started)).await;
            let (rest, ledger) = Box::pin(decide(store, second, started)).await;
            verdicts.extend(rest);
            (verdicts, ledger)
        }
        Err(error) => {
            // The sweep reports an outage once, rather than every batch doing so.
            if matches!(error, Error::Unconfirmed(_) | Error::Locked) {
                log::warn!("a batch of {} failed: {error}", commands.len());
            }
            (vec![Err(Problem::from(error)); commands.len()], None)
        }
    }
}

impl Actor for OrderWriter {
    type Context = Context<Self>;
}

impl Handler<Group> for OrderWriter {
    type Result = ();

    fn handle(&mut self, group: Group, context: &mut Context<Self>) {
        match group.reservation {
            Some(_) => self.orders.push_back(group),
            None => self.changes.push_back(group),
        }
        if !self.writing {
            // Deferred, so that the batch takes all that this turn of the event loop brings.
            self.writing = true;
            context.spawn(
                tokio::task::yield_now()
                    .into_actor(self)
                    .map(|(), writer, context| writer.write_next(context)),
            );
        }
    }
}
