//! Hands each command to its rule.

use super::{Ledger, needs::by_buyer};
use crate::domain::{Change, Command, Verdict};

impl Ledger {
    /// False if it depends on one of [`Facts::unread_buyers`](super::Facts::unread_buyers).
    pub fn can_decide(&self, command: &Command) -> bool {
        let buyer = match command {
            Command::Place(placement) => Some(&placement.buyer),
            Command::Change(id, Change::Confirm(_)) => {
                self.orders.get(id).map(|order| &order.buyer)
            }
            Command::Change(..) | Command::Restock(_) => None,
        };
        buyer.is_none_or(|buyer| !self.usages.is_unread(buyer))
    }

    pub fn decide(&mut self, command: &Command) -> Verdict {
        match command {
            Command::Place(placement) => self.place(placement),
            Command::Change(id, change) => self.change(*id, change),
            Command::Restock(restocking) => self.restock(restocking),
        }
    }

    /// Decides them in the order given, and numbers their ids in the order of their buyers.
    pub fn decide_all(&mut self, commands: &[&Command]) -> Vec<Verdict> {
        self.orders.reserve(commands.len());
        self.keys.reserve(commands.len());
        self.usages.reserve(commands.len());
        self.journal.events.reserve(commands.len());
        let mut ranks = vec![0; commands.len()];
        by_buyer(commands).zip(0..).for_each(|(index, rank)| ranks[index] = rank);
        let decide = |(command, rank): (&&Command, u32)| {
            self.mint.seek(rank);
            self.decide(command)
        };
        commands.iter().zip(ranks).map(decide).collect()
    }
}
