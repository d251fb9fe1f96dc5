//! A command on its way, and the way back to its caller.

use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::gate::Claim;
use crate::{
    domain::{Command, Problem, Verdict},
    postgres::Error,
};

/// A command that no batch has taken by then is refused.
pub const MAX_WAIT: Duration = Duration::from_secs(6);
/// The most that one message to a writer or the checker carries, by `Command::weight`.
pub const GROUP_WEIGHT: usize = 1024;
/// A batch stops taking groups at this weight, which bounds how long it holds its locks.
pub const BATCH_WEIGHT: usize = 4096;

/// Dropping one, as a panic does, answers its caller with `outcome_unknown`.
pub struct PendingCommand {
    pub command: Box<Command>,
    pub admitted_at: Instant,
    /// It has had to wait for a lock that someone else kept.
    pub met_a_lock: bool,
    pub caller: oneshot::Sender<Verdict>,
    pub sender: mpsc::UnboundedSender<(PendingCommand, Verdict)>,
    pub _permit: OwnedSemaphorePermit,
}

impl PendingCommand {
    /// All of it goes back, so that its memory is freed by the thread that allocated it.
    pub fn answer(self, verdict: Verdict) {
        drop(self.sender.clone().send((self, verdict)));
    }

    /// Answers that it was never tried.
    pub fn give_up(self) {
        let problem = if self.met_a_lock { Error::Locked.into() } else { Problem::overloaded() };
        self.answer(Err(problem));
    }

    /// It has waited too long, or its caller has left.
    pub fn is_stale(&self, now: Instant) -> bool {
        now - self.admitted_at > MAX_WAIT || self.caller.is_closed()
    }
}

impl Claim for PendingCommand {
    fn units(&self) -> i64 {
        match &*self.command {
            Command::Place(placement) => placement.lines[0].quantity.get(),
            _ => 0,
        }
    }

    fn weight(&self) -> usize {
        self.command.weight()
    }
}
