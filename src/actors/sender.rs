//! One thread's way to the actors.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::Addr;
use serde::Deserialize;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{
    pending::{BATCH_WEIGHT, PendingCommand},
    registry::{Arrivals, Registry},
};
use crate::domain::{Command, Problem, Verdict};

/// Commands go out, and verdicts are handed back, this many at a time. Were a whole batch answered
/// in one turn of the event loop, the next would wait behind it with PostgreSQL idle.
const HANDFUL: usize = 16;
/// If other work makes a turn long, the handful grows by one verdict for each so much of that turn.
/// Otherwise a flood of other requests would starve the verdicts.
const SLOWEST_PACE: Duration = Duration::from_micros(25);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub waiting_orders: u32,
    pub waiting_changes: u32,
    pub live_items: usize,
}

/// Mailboxes are unbounded, so every command carries a permit from here instead. Orders have permits
/// of their own, and cannot crowd out the commands that finish them.
pub struct Permits {
    limits: Limits,
    orders: Arc<Semaphore>,
    changes: Arc<Semaphore>,
}

impl Permits {
    pub fn new(limits: Limits) -> Self {
        let semaphore = |count: u32| Arc::new(Semaphore::new(count as usize));
        Self {
            limits,
            orders: semaphore(limits.waiting_orders),
            changes: semaphore(limits.waiting_changes),
        }
    }

    /// Of orders, and of other commands.
    pub fn in_use(&self) -> (usize, usize) {
        (
            self.limits.waiting_orders as usize - self.orders.available_permits(),
            self.limits.waiting_changes as usize - self.changes.available_permits(),
        )
    }
}

/// Gathers commands into messages, and takes the verdicts that are ready in one wake-up. Waking a
/// thread per request would cost more than deciding it.
pub struct CommandSender {
    registry: Addr<Registry>,
    permits: Arc<Permits>,
    outbox: Rc<RefCell<Vec<PendingCommand>>>,
    verdicts: mpsc::UnboundedSender<(PendingCommand, Verdict)>,
}

impl CommandSender {
    pub(super) fn new(registry: Addr<Registry>, permits: Arc<Permits>) -> Self {
        let (verdicts, inbox) = mpsc::unbounded_channel::<(PendingCommand, Verdict)>();
        actix::spawn(hand_back(inbox, |(pending, verdict)| drop(pending.caller.send(verdict))));
        Self { registry, permits, outbox: Rc::default(), verdicts }
    }

    /// Whether another order would be admitted, so that its body is worth parsing.
    pub fn has_permits(&self) -> bool {
        self.permits.orders.available_permits() > 0
    }

    /// Joins the line at once, before the future is polled.
    pub fn submit(&self, command: Command) -> impl Future<Output = Verdict> + use<> {
        receive(self.admit(Box::new(command)))
    }

    /// Decides the commands in order. Many heavy ones go in turns, so that they need few permits at once.
    pub async fn submit_all(
        &self,
        commands: impl Iterator<Item = Result<Command, Problem>>,
    ) -> Vec<Verdict> {
        let turn = (self.permits.limits.waiting_orders as usize / 4).min(BATCH_WEIGHT);
        let (mut verdicts, mut commands) = (Vec::new(), commands.peekable());
        while commands.peek().is_some() {
            let (mut weight, mut admitted) = (0, Vec::new());
            while weight < turn
                && let Some(command) = commands.next()
            {
                weight += command.as_ref().map_or(0, Command::weight);
                admitted.push(command.and_then(|command| self.admit(Box::new(command))));
            }
            for verdict in admitted {
                verdicts.push(receive(verdict).await);
            }
        }
        verdicts
    }

    fn admit(&self, command: Box<Command>) -> Result<oneshot::Receiver<Verdict>, Problem> {
        let permits = match *command {
            Command::Place(_) => &self.permits.orders,
            _ => &self.permits.changes,
        };
        let permit = permits.clone().try_acquire_many_owned(command.weight() as u32);
        let _permit = permit.map_err(|_| Problem::overloaded())?;
        let (caller, verdict) = oneshot::channel();
        let sender = self.verdicts.clone();

        let mut outbox = self.outbox.borrow_mut();
        if outbox.is_empty() {
            let (outbox, registry) = (self.outbox.clone(), self.registry.clone());
            actix::spawn(async move {
                if !outbox.borrow().is_empty() {
                    registry.do_send(Arrivals(outbox.take()));
                }
            });
        }
        outbox.push(PendingCommand {
            command,
            admitted_at: Instant::now(),
            met_a_lock: false,
            caller,
            sender,
            _permit,
        });
        if outbox.len() == HANDFUL {
            self.registry.do_send(Arrivals(std::mem::take(&mut outbox)));
        }
        Ok(verdict)
    }
}

async fn receive(admitted: Result<oneshot::Receiver<Verdict>, Problem>) -> Verdict {
    admitted?.await.unwrap_or_else(|_| Err(Problem::outcome_unknown()))
}

async fn hand_back<T>(mut inbox: mpsc::UnboundedReceiver<T>, mut deliver: impl FnMut(T)) {
    let (mut ready, mut most) = (Vec::new(), HANDFUL);
    while inbox.recv_many(&mut ready, most).await > 0 {
        ready.drain(..).for_each(&mut deliver);
        let turn = Instant::now();
        tokio::task::yield_now().await;
        most = HANDFUL.max(turn.elapsed().div_duration_f32(SLOWEST_PACE) as usize);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[actix_web::test]
    async fn long_turns_of_other_work_do_not_starve_verdicts() {
        let (verdicts, inbox) = mpsc::unbounded_channel();
        (0..1000).for_each(|verdict| verdicts.send(verdict).unwrap());
        let delivered = Rc::new(Cell::new(0));
        let count = delivered.clone();
        actix::spawn(hand_back(inbox, move |_| count.set(count.get() + 1)));
        for _ in 0..6 {
            std::thread::sleep(SLOWEST_PACE * 1000);
            tokio::task::yield_now().await;
        }
        assert_eq!(delivered.get(), 1000);
    }
}
