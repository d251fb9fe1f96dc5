//! A store in memory. Like PostgreSQL's, it gives a ledger only the facts that were asked for, and
//! keeps only what the ledger's changes say.

use std::collections::BTreeMap;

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
    restocks: Vec<Restock>,
    /// Each movement that a stocktake allows for, with its time.
    flows: Vec<Flow>,
    tallies: BTreeMap<Scope, i64>,
    deadlines: BTreeMap<Id, Time>,
    journalled: BTreeMap<Sku, [i64; 3]>,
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
        let items = needs.skus.iter().chain(their_skus).filter_map(|sku| self.items.get(sku));
        let sales = items.clone().flat_map(|item| &item.sale).chain(&needs.sales);
        let sales = sales.chain(changing.flat_map(|order| &order.sale));
        let orders = self.orders.values();
        let references =
            orders.clone().flat_map(|order| &order.payments).map(|paid| &paid.reference);
        let restocks = self.restocks.iter().filter(|done| needs.restock_keys.contains(&done.key));
        let (holdings, tallies) = self.usage(needs);
        let returning = |buyer: &&Buyer| self.orders.values().any(|order| order.buyer == **buyer);
        let flow = |(sku, &since): (&Sku, &Time)| {
            let moved = self.flows.iter().filter(|flow| flow.sku == *sku && flow.since > since);
            Flow { sku: sku.clone(), since, units: moved.map(|flow| flow.units).sum() }
        };
        Facts {
            now,
            items: items.cloned().collect(),
            sales: sales.map(|id| self.sales[id].clone()).collect(),
            orders: orders
                .filter(|order| needs.order_ids.contains(&order.id) || keyed(order))
                .cloned()
                .collect(),
            returning_buyers: buyers
                .iter()
                .filter(returning)
                .map(|buyer| Fingerprint::of(buyer, "").buyer)
                .collect(),
            holdings,
            tallies,
            unread_buyers: Vec::new(),
            used_references: references
                .filter(|used| needs.payment_references.contains(used))
                .cloned()
                .collect(),
            restocks: restocks.cloned().collect(),
            flows: needs.counted_skus.iter().zip(&needs.counted_at).map(flow).collect(),
        }
    }

    /// A regular's tallies where a limit applies, and the orders of all for whom that is not enough.
    fn usage(&self, needs: &Needs) -> (Vec<Holding>, Vec<Tally>) {
        let paying = needs.paying.iter().map(|id| &self.orders[id]);
        let paying =
            paying.flat_map(|order| order.lines.iter().map(|line| (&order.buyer, &line.sku)));
        let (mut to_read, mut tallies) = (Vec::new(), Vec::new());
        let (buyers, skus): (Vec<Buyer>, Vec<Sku>) =
            (entries(&needs.buyers), entries(&needs.line_skus));
        for (buyer, sku) in buyers.iter().zip(&skus).chain(paying) {
            let orders = self.orders.values().filter(|order| order.buyer == *buyer).count();
            if orders <= TALLY_AFTER
                || needs.pass_holders.contains(&Fingerprint::of(buyer, "").buyer)
            {
                to_read.push(buyer);
            }
            let Some(item) = self.items.get(sku).filter(|_| orders > TALLY_AFTER) else { continue };
            let sale_limit = item.sale.as_ref().and_then(|id| self.sales[id].per_buyer_limit);
            for sku in [item.per_buyer_limit.map(|_| Some(sku.clone())), sale_limit.map(|_| None)]
                .into_iter()
                .flatten()
            {
                let units =
                    self.tallies.get(&(buyer.clone(), item.sale.clone(), sku.clone())).copied();
                to_read.extend(units.is_none().then_some(buyer));
                tallies.push(Tally { buyer: buyer.clone(), sale: item.sale.clone(), sku, units });
            }
        }
        let holding = |order: &Order| Holding {
            buyer: order.buyer.clone(),
            sale: order.sale.clone(),
            status: order.status,
            pass_lapses_at: order.pass_lapses_at,
            skus: order.lines.iter().map(|line| line.sku.clone()).collect(),
            quantities: order.lines.iter().map(|line| line.quantity).collect(),
            restocked: Some(order.lines.iter().map(|line| line.restocked).collect()),
            orders: 1,
        };
        let read = self.orders.values().filter(|order| to_read.contains(&&order.buyer));
        (read.map(holding).collect(), tallies)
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
            change.apply(self.items.get_mut(&change.sku).unwrap());
        }
        for change in &changes.sales {
            change.apply(self.sales.get_mut(&change.id).unwrap());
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
        for movement in &changes.movements {
            let [available, held, sold] = self.journalled.entry(movement.sku.clone()).or_default();
            *available += movement.available;
            *held += movement.held;
            *sold += movement.sold;
            let is_count = |restock: &Restock| {
                movement.subjects == [restock.id]
                    && restock.set_unsold.or(restock.expected_total).is_some()
            };
            if movement.cause != Cause::Created && !changes.restocks.iter().any(is_count) {
                let units = movement.available + movement.held - movement.short;
                self.flows.push(Flow { sku: movement.sku.clone(), since: changes.at, units });
            }
        }
        for event in &changes.events {
            if let EventData::Order { order_id, .. } = event.data {
                self.events.entry(order_id).or_default().push(event.kind);
            }
        }
    }

    /// What the audit requires of PostgreSQL.
    pub fn audit(&self) {
        for (sku, item) in &self.items {
            assert_eq!(self.journalled[sku], [item.available, item.held, item.sold], "{sku}");
        }
        for (scope, units) in &self.tallies {
            assert_eq!(*units, self.sum(scope), "{scope:?}");
        }
        for order in self.orders.values().filter(|order| order.status == Status::Held) {
            assert_eq!(self.deadlines.get(&order.id), order.expires_at.as_ref());
        }
    }
}
