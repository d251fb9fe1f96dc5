//! Placing an order. Refusals come in this order: replay, unknown SKU, sale state, admission, buyer
//! limit, stock.

use std::sync::Arc;

use super::{Ledger, Pile};
use crate::domain::{
    Admission, Buyer, Cause, Code, EventKind, Limit, Line, Listing, Money, Order, Outcome, Pass,
    Placement, Problem, Status, Units, Verdict,
};

/// A line of an order, and the item that it asks for.
pub(super) type Wanted<'a> = (Listing<'a>, i64);

enum Assessment<'a> {
    Replay(&'a Arc<Order>),
    New { wanted: Vec<Wanted<'a>>, total: Option<Money> },
}

impl Ledger {
    /// Refuses what [`Ledger::decide`] would refuse, and changes nothing. Otherwise says whether
    /// the placement would take stock, which a replay does not.
    pub fn screen(&self, placement: &Placement) -> Result<bool, Problem> {
        Ok(matches!(self.assess(placement)?, Assessment::New { .. }))
    }

    pub(super) fn place(&mut self, placement: &Placement) -> Verdict {
        let (wanted, total) = match self.assess(placement)? {
            Assessment::New { wanted, total } => (wanted, total),
            Assessment::Replay(order) => {
                return Ok(Outcome::Order { order: order.clone(), replayed: true });
            }
        };
        let (first, _) = wanted[0];
        let (lane, test) = (first.lane(), first.sale.is_some_and(|sale| sale.test));
        let hold = placement.hold_seconds.or(first.sale.and_then(|sale| sale.hold_seconds));
        let hold = hold.unwrap_or(self.policy.default_seconds).min(self.policy.max_seconds);
        let lines = placement.lines.iter().zip(&wanted).map(|(units, (listing, _))| Line {
            sku: listing.item.sku.clone(),
            quantity: units.quantity,
            refunded: 0,
            restocked: 0,
            unit_price: listing.item.price,
        });
        let (status, pile, event) = match placement.confirm {
            true => (Status::Confirmed, Pile::Sold, EventKind::Confirmed),
            false => (Status::Held, Pile::Held, EventKind::Held),
        };
        let mut order = Order {
            lines: lines.collect(),
            sale: first.item.sale.clone(),
            pass_lapses_at: pass_for(placement, &first).map(|pass| pass.lapses_at),
            id: self.mint.next(lane),
            buyer: placement.buyer.clone(),
            key: Some(placement.key.clone()),
            test,
            status,
            total,
            created_at: self.now,
            expires_at: (!placement.confirm).then(|| self.now.plus_seconds(hold.get())),
            confirmed_at: placement.confirm.then_some(self.now),
            closed_at: None,
            payments: Vec::new(),
            refunds: Vec::new(),
            metadata: placement.metadata.clone(),
            history: Vec::new(),
        };
        self.shift_all(&order, Pile::Available, pile, Cause::Placed);
        self.announce(&order, event);
        if let Some(expires_at) = order.expires_at {
            self.journal.deadline(expires_at, order.id);
        }
        if let Some(reference) = &placement.payment_reference {
            self.record_payment(&mut order, reference, None);
        }

        let order = Arc::new(order);
        if self.returning_buyers.contains(&placement.fingerprint.buyer) {
            self.usages.note_earlier_buyer(&placement.buyer);
        }
        self.keys.insert(placement.fingerprint, order.id);
        self.orders.insert(order.id, order.clone());
        self.journal.placed.push((placement.fingerprint, order.clone()));
        Ok(Outcome::Order { order, replayed: false })
    }

    fn assess(&self, placement: &Placement) -> Result<Assessment<'_>, Problem> {
        if let Some(order) = self.replay(placement)? {
            if placement.from_buyer {
                self.check_token_covers_order(order)?;
            }
            return Ok(Assessment::Replay(order));
        }
        self.policy.check_hold(placement.hold_seconds)?;
        let wanted = self.look_up(&placement.lines)?;
        if wanted.iter().any(|(listing, _)| listing.item.sale != wanted[0].0.item.sale) {
            return Err(Problem::invalid("lines", "must all be in the same sale, or all in none"));
        }
        let prices = wanted.iter().map(|(listing, quantity)| (listing.item.price, *quantity));
        let total = Money::total(prices).map_err(|fault| Problem::invalid("lines", fault))?;

        if placement.from_buyer {
            placement.lines.iter().try_for_each(|line| self.check_token_covers(&line.sku))?;
        }
        wanted.iter().try_for_each(|(listing, _)| listing.check_open(self.now))?;
        self.check_admission(placement, &wanted[0].0)?;
        self.check_limits(&placement.buyer, &wanted)?;
        check_stock(&wanted)?;
        if let Some(reference) = &placement.payment_reference {
            self.check_reference_is_new(reference)?;
        }
        Ok(Assessment::New { wanted, total })
    }

    fn replay(&self, placement: &Placement) -> Result<Option<&Arc<Order>>, Problem> {
        let Some(id) = self.keys.get(&placement.fingerprint) else {
            return Ok(None);
        };
        let order = &self.orders[id];
        let sold_at_once = order.expires_at.is_none();
        let paid_with =
            order.payments.iter().find(|paid| sold_at_once && paid.refund_reason.is_none());
        if placement.confirm == sold_at_once
            && placement.payment_reference.as_ref() == paid_with.map(|paid| &paid.reference)
            && placement.lines.same_as(order.lines.iter().map(Line::units))
        {
            return Ok(Some(order));
        }
        Err(Code::IdempotencyKeyReused
            .because("This buyer has used this key for an order with other lines, `confirm` or `payment_reference`."))
    }

    fn check_admission(&self, placement: &Placement, listing: &Listing) -> Result<(), Problem> {
        if listing.sale.is_none_or(|sale| sale.admission != Admission::Queue) {
            return Ok(());
        }
        let detail = match pass_for(placement, listing) {
            None => "This sale needs a current `pass` from its waiting room, for this buyer.",
            Some(pass) if self.usages.is_spent(&placement.buyer, pass) => {
                "An order placed with this pass was cancelled or expired. Join the line again."
            }
            Some(_) => return Ok(()),
        };
        Err(Code::NotAdmitted.because(detail))
    }

    pub(super) fn look_up(&self, lines: &[Units]) -> Result<Vec<Wanted<'_>>, Problem> {
        let find = |line: &Units| match self.listing(&line.sku) {
            Some(listing) => Ok((listing, line.quantity.get())),
            None => Err(Code::UnknownSku.because("No item has this SKU.").about(&line.sku)),
        };
        lines.iter().map(find).collect()
    }

    pub(super) fn check_limits(&self, buyer: &Buyer, wanted: &[Wanted]) -> Result<(), Problem> {
        let check = |limit: Option<Limit>, sale, sku, quantity, what| match limit {
            Some(limit) if self.usages.used(buyer, sale, sku) + quantity > limit.get() => {
                let detail = format!("A buyer may have at most {} of this {what}.", limit.get());
                Err(Code::BuyerLimitReached.because(detail))
            }
            _ => Ok(()),
        };
        for (Listing { item, .. }, quantity) in wanted {
            check(item.per_buyer_limit, item.sale.as_ref(), Some(&item.sku), *quantity, "item")
                .map_err(|problem| problem.about(&item.sku))?;
        }
        let Some(sale) = wanted[0].0.sale else { return Ok(()) };
        let quantity = wanted.iter().map(|(_, quantity)| quantity).sum();
        check(sale.per_buyer_limit, Some(&sale.id), None, quantity, "sale's units")
    }
}

pub(super) fn check_stock(wanted: &[Wanted]) -> Result<(), Problem> {
    let mut earlier = 0;
    for (listing, quantity) in wanted {
        listing.check_stock(*quantity, earlier)?;
        earlier += quantity;
    }
    Ok(())
}

fn pass_for<'a>(placement: &'a Placement, listing: &Listing) -> Option<&'a Pass> {
    placement.pass.as_ref().filter(|pass| listing.item.sale.as_ref() == Some(&pass.sale))
}
