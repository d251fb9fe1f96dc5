//! Refuses orders in batches, from a snapshot: the losers of a sale cost no lock and no write.

use std::collections::VecDeque;

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, WrapFuture};

use super::{
    gate::Claim,
    group::{Group, commands_of, take_groups},
    pending::BATCH_WEIGHT,
};
use crate::{
    domain::{Command, Needs, Problem},
    postgres::Store,
};

pub struct Checker {
    store: Store,
    queue: VecDeque<Group>,
    reading: bool,
}

impl Checker {
    pub fn new(store: Store) -> Self {
        Self { store, queue: VecDeque::new(), reading: false }
    }

    fn read_next(&mut self, context: &mut Context<Self>) {
        if self.reading || self.queue.is_empty() {
            return;
        }
        self.reading = true;
        // Deferred, so that the batch takes all that this turn of the event loop brings.
        let batch = tokio::task::yield_now().into_actor(self).then(|(), checker, _| {
            let checks = take_groups(&mut checker.queue, BATCH_WEIGHT);
            tokio::spawn(screen(checker.store.clone(), checks)).into_actor(checker)
        });
        context.spawn(batch.map(|_, checker, context| {
            checker.reading = false;
            checker.read_next(context);
        }));
    }
}

/// The snapshot is taken after every one of these requests arrived, so a refusal was true while
/// its request was open.
async fn screen(store: Store, checks: Vec<Group>) {
    let snapshot = store.snapshot(&Needs::of(commands_of(&checks))).await;
    let snapshot = snapshot.map_err(Problem::from);
    for Group { commands, receipt } in checks {
        let mut receipt = receipt.expect("only stock actors ask for checks");
        if let Ok(ledger) = &snapshot {
            receipt.observe(ledger);
        }
        for pending in commands {
            let takes_stock = match (&snapshot, &*pending.command) {
                (Ok(ledger), command @ Command::Place(placement)) if ledger.can_decide(command) => {
                    ledger.screen(placement)
                }
                (Ok(_), _) => Ok(false),
                (Err(problem), _) => Err(problem.clone()),
            };
            match takes_stock {
                Ok(takes_stock) => {
                    let units = if takes_stock { pending.units() } else { 0 };
                    receipt.pass(pending, units);
                }
                Err(problem) => pending.answer(Err(problem)),
            }
        }
    }
}

impl Actor for Checker {
    type Context = Context<Self>;
}

impl Handler<Group> for Checker {
    type Result = ();

    fn handle(&mut self, check: Group, context: &mut Context<Self>) {
        self.queue.push_back(check);
        self.read_next(context);
    }
}
