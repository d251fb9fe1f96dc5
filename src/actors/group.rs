//! Commands that travel together.

use std::{collections::VecDeque, time::Instant};

use super::{gate::Claim, pending::PendingCommand, receipt::Receipt, respawn::message};
use crate::domain::Command;

/// Commands to decide in this order. Those from a `StockActor` come with its receipt.
pub struct Group {
    pub commands: Vec<PendingCommand>,
    pub receipt: Option<Receipt>,
}
message!(Group);

impl Group {
    pub fn of(command: PendingCommand) -> Self {
        Self { commands: vec![command], receipt: None }
    }

    pub fn weight(&self) -> usize {
        self.commands.iter().map(Claim::weight).sum()
    }

    pub fn shed_stale(&mut self, now: Instant) {
        self.commands
            .extract_if(.., |pending| pending.is_stale(now))
            .for_each(PendingCommand::give_up);
    }
}

/// Takes groups from the front of a queue until they weigh `max_weight`.
pub fn take_groups(queue: &mut VecDeque<Group>, max_weight: usize) -> Vec<Group> {
    let (mut groups, mut weight, now) = (Vec::new(), 0, Instant::now());
    while weight < max_weight
        && let Some(mut group) = queue.pop_front()
    {
        group.shed_stale(now);
        weight += group.weight();
        groups.extend((!group.commands.is_empty()).then_some(group));
    }
    groups
}

pub fn commands_of(groups: &[Group]) -> impl Iterator<Item = &Command> {
    groups.iter().flat_map(|group| &group.commands).map(|pending| &*pending.command)
}
