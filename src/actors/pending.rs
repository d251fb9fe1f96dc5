//! A command on its way, and the way back to its caller.

use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::gate::Claim;
use crate::domain::{Command, Problem, Verdict};

/// A command that no batch has taken by then is refused as overloaded.
pub const MAX_WAIT: Duration = Duration::from_secs(6);

/// Dropping a command, as a panic does, answers its caller with `outcome_unknown`.
pub struct PendingCommand {
    pub command: Box<Command>,
    pub admitted_at: Instant,
    pub caller: oneshot::Sender<Verdict>,
    pub sender: mpsc::UnboundedSender<(PendingCommand, Verdict)>,
    pub _permit: OwnedSemaphorePermit,
}

impl PendingCommand {
    /// The whole command goes back, so that its memory is freed by the thread that allocated it.
    pub fn answer(self, verdict: Verdict) {
        drop(self.sender.clone().send((self, verdict)));
    }
}

/// Refuses the commands that have waited too long, or whose callers have left.
pub fn shed_stale(commands: &mut Vec<PendingCommand>, now: Instant) {
    let stale = |pending: &mut PendingCommand| {
        now - pending.admitted_at > MAX_WAIT || pending.caller.is_closed()
    };
    for pending in commands.extract_if(.., stale) {
        pending.answer(Err(Problem::overloaded()));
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

/// Takes groups from the front of a queue until they weigh `max_weight`.
pub fn take_groups<G: AsMut<Vec<PendingCommand>>>(
    queue: &mut std::collections::VecDeque<G>,
    max_weight: usize,
) -> Vec<G> {
    let (mut groups, mut weight, now) = (Vec::new(), 0, Instant::now());
    while weight < max_weight
        && let Some(mut group) = queue.pop_front()
    {
        shed_stale(group.as_mut(), now);
        weight += group.as_mut().iter().map(PendingCommand::weight).sum::<usize>();
        groups.push(group);
    }
    groups
}
