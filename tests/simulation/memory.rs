//! A store in memory. Like PostgreSQL's, it gives a ledger only the facts that were asked for, and
//! keeps only what the ledger's changes say.

use std::collections::{BTreeMap, BTreeSet};

use stockade::domain::*;

type Scope = (Buyer, Option<SaleId>, Option<Sku>);

/// A buyer with more orders than this gets a running tally.
const TALLY_AFTER: usize = 5;

#[derive(Default)]
pub struct Memory {
    pub items: BTreeMap<Sku, Item>,
    pub sales: BTreeMap<SaleId, Sale>,
    pub orders: BTreeMap<Id, Order>,
    /// The events of each order.
    pub events: BTreeMap<Id, Vec<EventKind>>,
    /// The quantity in each of an item's events.
    pub restock_events: BTreeMap<Sku, Vec<i64>>,
    restocks: Vec<Restock>,
    tallies: BTreeMap<Scope, i64>,
    deadlines: BTreeMap<Id, Time>,
    movements: Vec<(Time, Movement)>,
}

fn entries<T: std::str::FromStr<Err = String>>(text: &str) -> Vec<T> {
    text.lines().map(|entry| entry.parse().unwrap()).collect()
}

impl Memory {
    pub fn facts(&self, needs: &Needs, now: Time) -> Facts {
        let buyers: Vec<Buyer> = entries(&needs.buyers);
        let keyed = |order: &Order| {
            let mut asked = buyers.iter().zip(&needs.key_prints);
            let print = order.key.as_ref().map(|key| Fingerprint::of(&order.buyer, key).key);
            asked.any(|(buyer, key)| order.buyer == *buyer && print == Some(*key))
        };
        let changing = needs.order_ids.iter().map(|id| &self.orders[id]);
        let their_skus = changing.clone().flat_map(|order| &order.lines).map(|line| &line.sku);
        let items: BTreeSet<_> = needs
            .skus
            .iter()
            .chain(their_skus)
            .filter(|sku| self.items.contains_key(*sku))
            .collect();
        let sales = items.iter().flat_map(|sku| &self.items[*sku].sale).chain(&needs.sales);
        let sales: BTreeSet<_> = sales.chain(changing.flat_map(|order| &order.sale)).collect();
        let orders = self.orders.values();
        let references =
            orders.clone().flat_map(|order| &order.payments).map(|paid| &paid.reference);
        let restocks = self.restocks.iter().filter(|done| needs.restock_keys.contains(&done.key));
        let mut facts = Facts {
            orders: orders
                .filter(|order| needs.order_ids.contains(&order.id) || keyed(order))
                .cloned()
                .collect(),
            used_references: references
                .filter(|used| needs.payment_references.contains(used))
                .cloned()
                .collect(),
            restocks: restocks.cloned().collect(),
            flows: needs
                .counted_skus
                .iter()
                .zip(&needs.counted_at)
                .map(|it| self.flow(it))
                .collect(),
            ..Facts::of_stock(
                now,
                items.into_iter().map(|sku| self.items[sku].clone()).collect(),
                sales.into_iter().map(|id| self.sales[id].clone()).collect(),
            )
        };
        for (buyer, skus) in self.wanted(needs, now) {
            self.add_buyer(&mut facts, needs, &buyer, &skus);
        }
        facts
    }

    /// What each buyer may take: by an order, or by paying for a hold that is overdue.
    fn wanted(&self, needs: &Needs, now: Time) -> BTreeMap<Buyer, BTreeSet<Sku>> {
        let ordered = entries(&needs.buyers).into_iter().zip(entries(&needs.line_skus));
        let late = (needs.paying.iter().map(|id| &self.orders[id]))
            .filter(|order| order.expires_at.is_some_and(|expiry| expiry <= now))
            .flat_map(|order| {
                order.lines.iter().map(|line| (order.buyer.clone(), line.sku.clone()))
            });
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        for (buyer, sku) in ordered.chain(late) {
            wanted.entry(buyer).or_default().insert(sku);
        }
        wanted
    }

    /// A frequent buyer's orders are given only to start a tally, or to check a pass.
    fn add_buyer(&self, facts: &mut Facts, needs: &Needs, buyer: &Buyer, skus: &BTreeSet<Sku>) {
        let orders: Vec<_> = self.orders.values().filter(|order| order.buyer == *buyer).collect();
        let print = Fingerprint::of(buyer, "").buyer;
        facts.returning_buyers.extend((!orders.is_empty()).then_some(print));
        if orders.len() > TALLY_AFTER {
            let tallies = self.tallies_of(buyer, skus);
            let all_started = tallies.iter().all(|tally| tally.units.is_some());
            facts.tallies.extend(tallies);
            if all_started && !needs.pass_holders.contains(&print) {
                return;
            }
        }
        facts.holdings.extend(orders.into_iter().map(|order| Holding {
            buyer: buyer.clone(),
            sale: order.sale.clone(),
            status: order.status,
            pass_lapses_at: order.pass_lapses_at,
            skus: order.lines.iter().map(|line| line.sku.clone()).collect(),
            quantities: order.lines.iter().map(|line| line.quantity).collect(),
            restocked: Some(order.lines.iter().map(|line| line.restocked).collect()),
            orders: 1,
        }));
    }

    /// Only where a limit applies.
    fn tallies_of(&self, buyer: &Buyer, skus: &BTreeSet<Sku>) -> Vec<Tally> {
        let mut scopes = BTreeSet::new();
        for item in skus.iter().filter_map(|sku| self.items.get(sku)) {
            let scope = |sku| (buyer.clone(), item.sale.clone(), sku);
            let sale_limit = item.sale.as_ref().and_then(|id| self.sales[id].per_buyer_limit);
            scopes.extend(item.per_buyer_limit.map(|_| scope(Some(item.sku.clone()))));
            scopes.extend(sale_limit.map(|_| scope(None)));
        }
        let tally = |scope: Scope| {
            let units = self.tallies.get(&scope).copied();
            Tally { buyer: scope.0, sale: scope.1, sku: scope.2, units }
        };
        scopes.into_iter().map(tally).collect()
    }

    fn flow(&self, (sku, &since): (&Sku, &Time)) -> Flow {
        let is_count = |movement: &Movement| {
            let mut restocks = self.restocks.iter().filter(|it| it.id == movement.subjects[0]);
            restocks.any(|it| it.set_unsold.or(it.expected_total).is_some())
        };
        let units = (self.movements.iter())
            .filter(|(at, it)| it.sku == *sku && *at > since)
            .filter(|(_, it)| it.cause != Cause::Created && !is_count(it))
            .map(|(_, it)| it.available + it.held - it.short);
        Flow { sku: sku.clone(), since, units: units.sum() }
    }

    fn sum(&self, (buyer, sale, sku): &Scope) -> i64 {
        let live = |order: &&Order| !matches!(order.status, Status::Cancelled | Status::Expired);
        let orders =
            self.orders.values().filter(|order| (&order.buyer, &order.sale) == (buyer, sale));
        let lines = orders.filter(live).flat_map(|order| &order.lines);
        let lines = lines.filter(|line| sku.as_ref().is_none_or(|sku| *sku == line.sku));
        lines.map(|line| line.quantity.get() - line.restocked).sum()
    }

    pub fn record(&mut self, mut changes: Changes) {
        self.record_counts(&changes);
        self.record_orders(&changes);
        self.record_journal(&changes);
        self.restocks.append(&mut changes.restocks);
        self.movements.extend(changes.movements.into_iter().map(|movement| (changes.at, movement)));
        for Usage { buyer, sale, sku, units, start_tally } in changes.usage {
            if start_tally {
                assert_eq!(self.tallies.insert((buyer, sale, sku), units), None);
            } else {
                self.tallies.entry((buyer, sale, sku)).and_modify(|tally| *tally += units);
            }
        }
    }

    fn record_counts(&mut self, changes: &Changes) {
        for item in changes.created_items.iter().chain(&changes.edited_items) {
            self.items.insert(item.sku.clone(), item.clone());
        }
        for change in &changes.items {
            let item = self.items.get_mut(&change.sku).unwrap();
            item.total += change.available + change.held + change.sold;
            item.available += change.available;
            item.held += change.held;
            item.sold += change.sold;
            item.short += change.short;
            item.counted_at = change.counted_at;
        }
        for change in &changes.sales {
            let sale = self.sales.get_mut(&change.id).unwrap();
            sale.held += change.held;
            sale.sold += change.sold;
        }
    }

    /// Payments and refunds are rows of their own, and are not taken from the orders.
    fn record_orders(&mut self, changes: &Changes) {
        for order in changes.placed.iter().map(|(_, order)| order).chain(&changes.changed) {
            let stored = self.orders.remove(&order.id);
            let (payments, refunds) =
                stored.map(|old| (old.payments, old.refunds)).unwrap_or_default();
            self.orders.insert(order.id, Order { payments, refunds, ..Order::clone(order) });
        }
        for payment in &changes.payments {
            let payments = &mut self.orders.get_mut(&payment.order_id).unwrap().payments;
            payments.push(payment.clone());
            payments.sort_by_key(|payment| payment.id);
        }
        for refund in &changes.refunds {
            self.orders.get_mut(&refund.order_id).unwrap().refunds.push(refund.clone());
        }
    }

    fn record_journal(&mut self, changes: &Changes) {
        for deadline in &changes.deadlines {
            self.deadlines.extend(deadline.order_ids.iter().map(|&id| (id, deadline.due_at)));
        }
        for event in &changes.events {
            match &event.data {
                EventData::Order { order_id, .. } => {
                    self.events.entry(*order_id).or_default().push(event.kind);
                }
                EventData::Restock { sku, quantity, .. } => {
                    self.restock_events.entry(sku.clone()).or_default().push(*quantity);
                }
            }
        }
    }

    /// What the audit requires of PostgreSQL.
    pub fn audit(&self) {
        for (sku, item) in &self.items {
            let its = self.movements.iter().map(|(_, it)| it).filter(|it| it.sku == *sku);
            let journalled = its.fold([0; 4], |[available, held, sold, short], it| {
                [available + it.available, held + it.held, sold + it.sold, short + it.short]
            });
            assert_eq!(journalled, [item.available, item.held, item.sold, item.short], "{sku}");
        }
        for (scope, units) in &self.tallies {
            assert_eq!(*units, self.sum(scope), "{scope:?}");
        }
        for order in self.orders.values().filter(|order| order.status == Status::Held) {
            assert_eq!(self.deadlines.get(&order.id), order.expires_at.as_ref());
        }
    }
}
