//! One item's line of requests: what a `StockActor` knows and decides.
//!
//! The gate only chooses a route. Writers and checks give the verdicts from PostgreSQL, so a stale
//! view can cost time but never a wrong answer. What the gate does own is order: requests leave it
//! as they came.

use std::collections::VecDeque;

#[derive(Debug)]
pub struct Gate<T> {
    /// The units on offer when PostgreSQL was last heard from. Zero while the sale is closed.
    offered: i64,
    /// Units reserved since, whose verdicts are still to come.
    reserved: i64,
    checking: bool,
    waiting: VecDeque<T>,
}

pub trait Claim {
    /// The units of this gate's item that it asks for.
    fn units(&self) -> i64;
    fn weight(&self) -> usize;
}

#[derive(Debug, PartialEq, Eq)]
pub enum Route<T> {
    /// Send these to the writer, then report their `units` to [`Gate::settled`].
    Write { claims: Vec<T>, units: i64 },
    /// These look refusable: check them without a lock, then call [`Gate::checked`].
    Check(Vec<T>),
}

impl<T> Default for Gate<T> {
    fn default() -> Self {
        Self { offered: 0, reserved: 0, checking: false, waiting: VecDeque::new() }
    }
}

impl<T: Claim> Gate<T> {
    pub fn join(&mut self, claims: Vec<T>) {
        self.waiting.extend(claims);
    }

    /// The next group that can leave, of about `max_weight` at most.
    pub fn next(&mut self, max_weight: usize) -> Option<Route<T>> {
        if self.checking {
            return None;
        }
        let in_view = self.offered - self.reserved;
        if self.waiting.front()?.units() <= in_view {
            let mut units = 0;
            let claims = self.take(max_weight, |claim| {
                let fits = units + claim.units() <= in_view;
                units += if fits { claim.units() } else { 0 };
                fits
            });
            self.reserved += units;
            Some(Route::Write { claims, units })
        } else if self.reserved == 0 {
            self.checking = true;
            Some(Route::Check(self.take(max_weight, |_| true)))
        } else {
            // The reservations ahead may yet fall through.
            None
        }
    }

    /// Ends a check. Its survivors go to the writer, ahead of all who came since, for `units`.
    pub fn checked(&mut self, offered: Option<i64>, units: i64) {
        self.checking = false;
        self.offered = offered.unwrap_or(self.offered);
        self.reserved += units;
    }

    /// With no news of what is `offered`, the last view stands.
    pub fn settled(&mut self, offered: Option<i64>, units: i64) {
        self.offered = offered.unwrap_or(self.offered);
        self.reserved -= units;
    }

    fn take(&mut self, max_weight: usize, mut fits: impl FnMut(&T) -> bool) -> Vec<T> {
        let mut weight = 0;
        let taken = self.waiting.iter().take_while(|claim| {
            let has_room = weight < max_weight;
            weight += claim.weight();
            has_room && fits(claim)
        });
        let count = taken.count();
        if count == self.waiting.len() {
            // Gives the buffer away too, so that an idle gate keeps no memory from its last crowd.
            return std::mem::take(&mut self.waiting).into();
        }
        self.waiting.drain(..count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Claim for i64 {
        fn units(&self) -> i64 {
            *self
        }

        fn weight(&self) -> usize {
            1
        }
    }

    fn offering(units: i64) -> Gate<i64> {
        Gate { offered: units, ..Gate::default() }
    }

    #[test]
    fn nobody_passes_those_who_are_being_checked() {
        let mut gate = Gate::default();
        gate.join(vec![1]);
        assert_eq!(gate.next(10), Some(Route::Check(vec![1])));
        gate.join(vec![2]);
        assert_eq!(gate.next(10), None);
        gate.checked(Some(3), 1);
        assert_eq!(gate.next(10), Some(Route::Write { claims: vec![2], units: 2 }));
    }

    #[test]
    fn a_request_waits_for_reservations_that_may_fall_through() {
        let mut gate = offering(2);
        gate.join(vec![2, 1]);
        assert_eq!(gate.next(10), Some(Route::Write { claims: vec![2], units: 2 }));
        assert_eq!(gate.next(10), None);
        gate.settled(Some(2), 2);
        assert_eq!(gate.next(10), Some(Route::Write { claims: vec![1], units: 1 }));
    }

    #[test]
    fn losers_are_checked_and_not_written() {
        let mut gate = offering(1);
        gate.join(vec![1, 1, 1]);
        gate.next(10);
        gate.settled(Some(0), 1);
        assert_eq!(gate.next(10), Some(Route::Check(vec![1, 1])));
    }

    #[test]
    fn groups_stop_at_the_weight_limit() {
        let mut gate = offering(10);
        gate.join(vec![1, 2, 3]);
        assert_eq!(gate.next(2), Some(Route::Write { claims: vec![1, 2], units: 3 }));
        assert_eq!(gate.next(2), Some(Route::Write { claims: vec![3], units: 3 }));
    }
}
