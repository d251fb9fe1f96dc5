//! Group commit. A writer takes whatever queued while its last batch had the locks, so a lone
//! command waits for no timer and batches grow with load.

use std::{
    collections::VecDeque,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, WrapFuture};
use tokio::sync::oneshot;

use super::{
    batch::{self, Ending},
    group::{Group, take_groups},
    parking::{Parking, Sorted},
    pending::BATCH_WEIGHT,
    planner::Planner,
    respawn::Respawning,
};
use crate::{
    domain::{Command, Lane},
    metrics::Metrics,
    postgres::{self, Held, Store},
};

/// One batch that waits for the disk, and the next. It also bounds the orders that a writer can
/// leave visible but unanswered while a standby is away.
const MOST_BATCHES_OUT: usize = 2;
/// How often a writer with nothing else to do looks whether its parked commands can go on.
const PARKED_PERIOD: Duration = Duration::from_millis(25);
const FROZEN_PERIOD: Duration = Duration::from_millis(100);

pub struct WriterPool {
    writers: Vec<Respawning<OrderWriter>>,
    slow: Rc<Respawning<OrderWriter>>,
}

impl WriterPool {
    pub fn new(store: &Store, size: usize, most_parked: usize, metrics: &Arc<Metrics>) -> Self {
        let writer = |slow_writer: Option<Rc<_>>| {
            let (store, metrics) = (store.clone(), metrics.clone());
            Respawning::new(move || OrderWriter {
                store: store.clone(),
                metrics: metrics.clone(),
                slow_writer: slow_writer.clone(),
                changes: VecDeque::new(),
                orders: VecDeque::new(),
                planner: Planner::default(),
                parking: Parking::new(most_parked),
                turn: None,
                turns_taken: 0,
                batches_out: 0,
                is_wake_up_set: false,
                sought_frozen_at: Instant::now(),
            })
        };
        let slow = Rc::new(writer(None));
        Self { writers: (0..size).map(|_| writer(Some(slow.clone()))).collect(), slow }
    }

    pub fn of(&self, lane: Lane) -> &Respawning<OrderWriter> {
        &self.writers[usize::from(lane.0) % self.writers.len()]
    }

    /// For commands whose facts take long to read, and which would hold the others up.
    pub fn for_slow_work(&self) -> &Respawning<OrderWriter> {
        &self.slow
    }
}

pub struct OrderWriter {
    store: Store,
    metrics: Arc<Metrics>,
    /// `None` if this is that writer.
    slow_writer: Option<Rc<Respawning<OrderWriter>>>,
    /// Confirmations and the like have their own share of every batch, ahead of new orders.
    changes: VecDeque<Group>,
    orders: VecDeque<Group>,
    planner: Planner,
    parking: Parking,
    /// The number of the turn that is under way. A turn takes commands from the queues, and lasts
    /// until their place in line is settled. Having one at a time keeps them in order.
    turn: Option<u64>,
    turns_taken: u64,
    batches_out: usize,
    is_wake_up_set: bool,
    sought_frozen_at: Instant,
}

impl OrderWriter {
    fn queue_for(&mut self, group: &Group) -> &mut VecDeque<Group> {
        match group.commands.first().map(|pending| &*pending.command) {
            Some(Command::Place(_)) => &mut self.orders,
            _ => &mut self.changes,
        }
    }

    fn put_back(&mut self, groups: Vec<Group>) {
        for group in groups.into_iter().rev() {
            self.queue_for(&group).push_front(group);
        }
    }

    /// Takes a turn if it may. `is_wake_up` takes one for the parked commands alone.
    fn advance(&mut self, is_wake_up: bool, context: &mut Context<Self>) {
        if self.turn.is_some() || self.batches_out == MOST_BATCHES_OUT {
            return;
        }
        let mut groups = take_groups(&mut self.changes, BATCH_WEIGHT / 2);
        groups.extend(take_groups(&mut self.orders, BATCH_WEIGHT));
        let is_for_parked = is_wake_up && !self.parking.is_empty();
        if groups.is_empty() && !is_for_parked {
            if !self.parking.is_empty() && !std::mem::replace(&mut self.is_wake_up_set, true) {
                context.run_later(PARKED_PERIOD, |writer, context| {
                    writer.is_wake_up_set = false;
                    writer.advance(true, context);
                });
            }
            return;
        }
        let turn = self.begin_turn();
        match self.parking.must_sort() {
            true => self.find_holders(turn, groups, context),
            false => self.write(turn, groups, context),
        }
    }

    fn begin_turn(&mut self) -> u64 {
        self.turns_taken += 1;
        *self.turn.insert(self.turns_taken)
    }

    fn end_turn(&mut self, turn: u64, context: &mut Context<Self>) {
        self.turn.take_if(|current| *current == turn);
        self.advance(false, context);
    }

    fn find_holders(&mut self, turn: u64, groups: Vec<Group>, context: &mut Context<Self>) {
        let (store, subjects) = (self.store.clone(), self.parking.subjects(&groups));
        let seek_frozen = self.sought_frozen_at.elapsed() > FROZEN_PERIOD;
        if seek_frozen {
            self.sought_frozen_at = Instant::now();
        }
        let holders = async move {
            if seek_frozen {
                store.end_frozen_writers().await;
            }
            store.lock_holders(subjects.into_iter()).await
        };
        let sort = move |held, writer: &mut Self, context: &mut _| {
            writer.sort(turn, groups, held, context)
        };
        context.spawn(holders.into_actor(self).map(sort));
    }

    fn sort(
        &mut self,
        turn: u64,
        groups: Vec<Group>,
        held: postgres::Result<Vec<Held>>,
        context: &mut Context<Self>,
    ) {
        // If the database cannot say, the batch is tried, and its callers learn what is wrong.
        match self.parking.sort(groups, held.unwrap_or_default()) {
            // Nobody was found in the way, as with a lock on a whole table. One group tries again,
            // and the others stay where they can be dropped if their callers leave.
            Sorted::Free(mut groups) if !groups.is_empty() && !self.parking.has_blockers() => {
                self.planner.be_more_patient();
                self.put_back(groups.split_off(1));
                return self.write(turn, groups, context);
            }
            Sorted::Free(groups) if !groups.is_empty() => return self.write(turn, groups, context),
            Sorted::Free(_) => {}
            Sorted::Again(groups) => self.put_back(groups),
        }
        self.end_turn(turn, context);
    }

    fn write(&mut self, turn: u64, groups: Vec<Group>, context: &mut Context<Self>) {
        let mut plan = self.planner.plan(&groups, self.slow_writer.is_none());
        let was_remembered = plan.remembered.is_some();
        if self.planner.are_commits_slow() && self.store.unlocks_before_flush() {
            let (written, is_written) = oneshot::channel();
            plan.unlocking = Some(written);
            context.spawn(is_written.into_actor(self).map(move |written, writer, context| {
                if written.is_ok() {
                    writer.end_turn(turn, context);
                }
            }));
        }
        self.batches_out += 1;
        // Not a task of the actors' own set, where it could queue behind a crowd with locks held.
        let batch =
            tokio::spawn(batch::write(self.store.clone(), self.metrics.clone(), groups, plan));
        context.spawn(batch.into_actor(self).map(move |ending, writer, context| {
            writer.batches_out -= 1;
            if let Ok(ending) = ending {
                writer.conclude(was_remembered, ending);
            }
            writer.end_turn(turn, context);
        }));
    }

    fn conclude(&mut self, was_remembered: bool, ending: Ending) {
        let undecided = match ending {
            Ending::Committed { committed, took, undecided } => {
                self.planner.learn(was_remembered, &committed, took);
                undecided
            }
            Ending::Failed { undecided } => undecided,
            Ending::Locked(mut groups) => {
                let commands = groups.iter_mut().flat_map(|group| &mut group.commands);
                commands.for_each(|pending| pending.met_a_lock = true);
                self.parking.note_timeout();
                return self.put_back(groups);
            }
        };
        if let Some(slow_writer) = &self.slow_writer {
            undecided.into_iter().for_each(|group| slow_writer.send(group));
        }
    }
}

impl Actor for OrderWriter {
    type Context = Context<Self>;
}

impl Handler<Group> for OrderWriter {
    type Result = ();

    fn handle(&mut self, group: Group, context: &mut Context<Self>) {
        self.queue_for(&group).push_back(group);
        if self.turn.is_none() {
            // An empty turn, so that the batch takes all that this pass of the event loop brings.
            let turn = self.begin_turn();
            let pass = tokio::task::yield_now().into_actor(self);
            context.spawn(pass.map(move |(), writer, context| writer.end_turn(turn, context)));
        }
    }
}
