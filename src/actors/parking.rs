//! Where a writer leaves the commands that need a lock which someone else is keeping, so that the
//! rest go on.
//!
//! A transaction becomes a *blocker* by being in the way when a batch runs out of patience. While
//! there is one, the writer asks who holds each batch's locks before it sends the batch. Other
//! holders do not count: replicas take turns at a busy item's lock all the time.

use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::{
    group::{Group, commands_of},
    pending::PendingCommand,
};
use crate::{
    domain::{Change, Command},
    postgres::{Held, LockSubject},
};

pub struct Parking {
    /// For each blocker, one thing that it holds, by which to tell when it has gone.
    blockers: HashMap<String, LockSubject>,
    /// A batch has run out of patience, so whoever is next found in the way is a blocker.
    has_timed_out: bool,
    /// In the order they came.
    parked: Vec<Group>,
    max_weight: usize,
}

pub enum Sorted {
    /// None of these needs a blocker's lock.
    Free(Vec<Group>),
    /// A blocker has gone. These, the parked ones first, are to be sorted again.
    Again(Vec<Group>),
}

impl Parking {
    pub fn new(max_weight: usize) -> Self {
        Self { blockers: HashMap::default(), has_timed_out: false, parked: Vec::new(), max_weight }
    }

    pub fn note_timeout(&mut self) {
        self.has_timed_out = true;
    }

    pub fn must_sort(&self) -> bool {
        self.has_timed_out || self.has_blockers()
    }

    pub fn has_blockers(&self) -> bool {
        !self.blockers.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.parked.is_empty()
    }

    /// Whose holders [`Parking::sort`] needs to know.
    pub fn subjects(&self, groups: &[Group]) -> HashSet<LockSubject> {
        commands_of(groups).flat_map(subjects_of).chain(self.blockers.values().cloned()).collect()
    }

    pub fn sort(&mut self, mut groups: Vec<Group>, held: Vec<Held>) -> Sorted {
        let known = self.blockers.len();
        self.blockers.retain(|blocker, _| held.iter().any(|held| held.holder == *blocker));
        let has_one_gone = self.blockers.len() < known;
        if std::mem::take(&mut self.has_timed_out) {
            self.blockers
                .extend(held.iter().map(|held| (held.holder.clone(), held.subject.clone())));
        }
        if has_one_gone && !self.is_empty() {
            return Sorted::Again(self.parked.drain(..).chain(groups).collect());
        }

        let blocked = held.into_iter().filter(|held| self.blockers.contains_key(&held.holder));
        let blocked: HashSet<_> = blocked.map(|held| held.subject).collect();
        let now = Instant::now();
        self.parked.iter_mut().for_each(|group| group.shed_stale(now));
        self.parked.retain(|group| !group.commands.is_empty());
        let mut weight = self.parked.iter().map(Group::weight).sum();
        for group in &mut groups {
            let is_blocked = |pending: &mut PendingCommand| {
                subjects_of(&pending.command).any(|subject| blocked.contains(&subject))
            };
            let commands: Vec<_> = group.commands.extract_if(.., is_blocked).collect();
            // Those behind them must come here too, where their number is bounded.
            if let Some(receipt) = group.receipt.as_mut().filter(|_| !commands.is_empty()) {
                receipt.open_gate();
            }
            self.park(Group { commands, receipt: None }, &mut weight);
        }
        groups.retain(|group| !group.commands.is_empty());
        Sorted::Free(groups)
    }

    fn park(&mut self, mut group: Group, weight: &mut usize) {
        group.commands.iter_mut().for_each(|pending| pending.met_a_lock = true);
        // The sweep must not wait, and will find an overdue hold again.
        let is_turned_away = |pending: &mut PendingCommand| {
            let is_expiry = matches!(*pending.command, Command::Change(_, Change::Expire));
            *weight += if is_expiry { 0 } else { pending.command.weight() };
            is_expiry || *weight > self.max_weight
        };
        group.commands.extract_if(.., is_turned_away).for_each(PendingCommand::give_up);
        self.parked.extend((!group.commands.is_empty()).then_some(group));
    }
}

fn subjects_of(command: &Command) -> impl Iterator<Item = LockSubject> {
    let (lines, other) = match command {
        Command::Place(placement) => (&*placement.lines, None),
        Command::Change(order, _) => (&[][..], Some(LockSubject::Order(*order))),
        Command::Restock(restocking) => (&[][..], Some(LockSubject::Item(restocking.sku.clone()))),
    };
    lines.iter().map(|line| LockSubject::Item(line.sku.clone())).chain(other)
}
