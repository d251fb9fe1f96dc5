//! Confirming, cancelling, extending and expiring a hold.

use std::sync::Arc;

use super::{Ledger, Pile, place::check_stock};
use crate::domain::{
    Cause, Change, Code, Confirmation, EventKind, HoldChange, HoldSeconds, Id, Line, Order,
    Outcome, Payment, Problem, Reference, RefundReason, Status, Verdict,
};

const EXTENSIONS_KEPT: usize = 20;

impl Ledger {
    pub(super) fn change(&mut self, id: Id, change: &Change) -> Verdict {
        let before = self.order(id)?.clone();
        let mut after = Order::clone(&before);
        let order = &mut after;
        let replayed = match change {
            Change::Confirm(confirmation) => self.confirm(order, confirmation),
            Change::Cancel => self.cancel(order).map(|()| false),
            Change::Extend(seconds) => self.extend(order, *seconds).map(|()| false),
            Change::Refund(key, refunding) => self.refund(order, key, refunding),
            Change::Expire => {
                self.expire_if_due(order);
                Ok(false)
            }
        };
        if after != *before {
            self.journal.changed.insert(id);
            self.orders.insert(id, Arc::new(after));
        }
        replayed.map(|replayed| Outcome::Order { order: self.orders[&id].clone(), replayed })
    }

    /// Says whether the payment was a repeat.
    fn confirm(&mut self, order: &mut Order, paid: &Confirmation) -> Result<bool, Problem> {
        let reference = &paid.payment_reference;
        let earlier = order.payments.iter().find(|payment| payment.reference == *reference);
        let repeated = earlier.is_some();
        let refund_reason = match earlier {
            Some(payment) => payment.refund_reason,
            None => {
                self.check_reference_is_new(reference)?;
                check_amount(order, paid)?;
                let refund_reason = self.sell(order).err();
                self.record_payment(order, reference, refund_reason);
                refund_reason
            }
        };
        refund_reason.map_or(Ok(repeated), |reason| Err(reason.problem(order.status)))
    }

    fn sell(&mut self, order: &mut Order) -> Result<(), RefundReason> {
        let from = match order.status {
            Status::Held => self.check_units_exist(order).map(|()| Pile::Held)?,
            Status::Expired if !order.was_cancelled() => {
                self.check_retake(order)?;
                self.usages.add_released(
                    &order.buyer,
                    order.sale.as_ref(),
                    order.pass_lapses_at,
                    -1,
                );
                Pile::Available
            }
            Status::Expired | Status::Cancelled => return Err(RefundReason::Cancelled),
            Status::Confirmed | Status::Refunded => return Err(RefundReason::AlreadyPaid),
        };
        order.status = Status::Confirmed;
        order.confirmed_at = Some(self.now);
        order.history.extend(order.closed_at.take().map(|at| HoldChange::Expired { at }));
        self.shift_all(order, from, Pile::Sold, Cause::Confirmed);
        self.announce(order, EventKind::Confirmed);
        Ok(())
    }

    /// When an item is short, those who pay first get the units that there are.
    fn check_units_exist(&self, order: &Order) -> Result<(), RefundReason> {
        let exist =
            |line: &Line| self.item(&line.sku).is_ok_and(|it| it.unsold() >= line.quantity.get());
        if order.lines.iter().all(exist) { Ok(()) } else { Err(RefundReason::NoStock) }
    }

    /// The sale need not be open: one that is paused or over still takes payments.
    fn check_retake(&self, order: &Order) -> Result<(), RefundReason> {
        let grace = i64::from(self.policy.late_payment_seconds);
        if order.expires_at.is_some_and(|expiry| self.now > expiry.plus_seconds(grace)) {
            return Err(RefundReason::TooLate);
        }
        let lines: Vec<_> = order.lines.iter().map(Line::units).collect();
        let wanted = self.look_up(&lines).map_err(|_| RefundReason::NoStock)?;
        if wanted.iter().any(|(listing, _)| listing.item.sale != order.sale) {
            return Err(RefundReason::SaleChanged);
        }
        self.check_limits(&order.buyer, &wanted).map_err(|_| RefundReason::BuyerLimitReached)?;
        check_stock(&wanted).map_err(|_| RefundReason::NoStock)
    }

    pub(super) fn check_reference_is_new(&self, reference: &Reference) -> Result<(), Problem> {
        if self.used_references.contains(reference) {
            let detail = "This payment reference belongs to another order.";
            return Err(Code::PaymentReferenceUsed.because(detail));
        }
        Ok(())
    }

    pub(super) fn record_payment(
        &mut self,
        order: &mut Order,
        reference: &Reference,
        refund_reason: Option<RefundReason>,
    ) {
        let payment = Payment {
            id: self.mint.next(order.id.lane()),
            order_id: order.id,
            reference: reference.clone(),
            amount: order.total,
            created_at: self.now,
            refund_reason,
            settled_at: None,
            settlement_reference: None,
        };
        if refund_reason.is_some() {
            self.announce_with(order, EventKind::RefundDue, |details| {
                details.refund_due_id = Some(payment.id);
                details.payment_reference = Some(reference.clone());
                details.reason = refund_reason;
            });
        }
        self.used_references.insert(reference.clone());
        self.journal.payments.push(payment.clone());
        order.payments.push(payment);
    }

    fn cancel(&mut self, order: &mut Order) -> Result<(), Problem> {
        match order.status {
            Status::Held => {
                self.release(order, Status::Cancelled, Cause::Cancelled, EventKind::Cancelled);
                Ok(())
            }
            Status::Expired if !order.was_cancelled() => {
                order.history.push(HoldChange::Cancelled { at: self.now });
                Ok(())
            }
            Status::Cancelled | Status::Expired => Ok(()),
            Status::Confirmed | Status::Refunded => Err(order.cannot("cancelled")),
        }
    }

    fn extend(&mut self, order: &mut Order, seconds: HoldSeconds) -> Result<(), Problem> {
        self.expire_if_due(order);
        if order.status != Status::Held {
            return Err(order.cannot("extended"));
        }
        let latest = order.created_at.plus_seconds(self.policy.max_seconds.get());
        let asked = self.now.plus_seconds(seconds.get()).min(latest);
        if Some(asked) > order.expires_at {
            order.expires_at = Some(asked);
            self.journal.deadline(asked, order.id);
            // While an order is held, its history is all extensions, so this drops only the oldest.
            order.history.drain(..order.history.len().saturating_sub(EXTENSIONS_KEPT - 1));
            order.history.push(HoldChange::Extended { at: self.now, expires_at: asked });
        }
        Ok(())
    }

    fn expire_if_due(&mut self, order: &mut Order) {
        if order.status == Status::Held && order.expires_at <= Some(self.now) {
            self.release(order, Status::Expired, Cause::Expired, EventKind::Expired);
        }
    }

    fn release(&mut self, order: &mut Order, status: Status, cause: Cause, event: EventKind) {
        order.status = status;
        order.closed_at = Some(self.now);
        self.shift_all(order, Pile::Held, Pile::Available, cause);
        self.announce(order, event);
        self.usages.add_released(&order.buyer, order.sale.as_ref(), order.pass_lapses_at, 1);
    }
}

fn check_amount(order: &Order, paid: &Confirmation) -> Result<(), Problem> {
    let detail = match (paid.amount, order.total) {
        (Some(paid), Some(total)) if paid != total => {
            format!("The order's total is {total}, not {paid}.")
        }
        (Some(_), None) => "The order has no total to compare with: a line has no price.".into(),
        _ => return Ok(()),
    };
    Err(Code::AmountMismatch.because(detail))
}
