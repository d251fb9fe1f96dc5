//! Refunding some or all of a paid order.

use super::{Ledger, Pile};
use crate::domain::{
    Cause, Code, EventKind, Key, Line, Money, Order, Problem, Refund, Refunding, Status, Units,
};

impl Ledger {
    /// Says whether the refund was a repeat.
    pub(super) fn refund(
        &mut self,
        order: &mut Order,
        key: &Key,
        asked: &Refunding,
    ) -> Result<bool, Problem> {
        if let Some(earlier) = order.refunds.iter().find(|refund| refund.key.as_ref() == Some(key))
        {
            return check_repeat(earlier, asked).map(|()| true);
        }
        let lines = match &asked.lines {
            Some(lines) => lines.to_vec(),
            None => order.lines.iter().filter_map(remainder).collect(),
        };
        check_not_recorded(order, asked, &lines)?;
        if order.status != Status::Confirmed {
            return Err(order.cannot("refunded"));
        }
        let places: Vec<_> =
            lines.iter().map(|units| locate(order, units)).collect::<Result<_, _>>()?;
        let prices = places.iter().map(|&place| order.lines[place].unit_price);
        let amount = Money::total(prices.zip(lines.iter().map(|units| units.quantity.get())))
            .map_err(|fault| Problem::invalid("lines", fault))?;

        for (place, units) in places.into_iter().zip(&lines) {
            order.lines[place].refunded += units.quantity.get();
            if asked.restock {
                order.lines[place].restocked += units.quantity.get();
                self.shift(order, units, Pile::Sold, Pile::Available, Cause::Refunded);
            }
        }
        if order.lines.iter().all(|line| remainder(line).is_none()) {
            order.status = Status::Refunded;
            order.closed_at = Some(self.now);
        }
        let refund = Refund {
            id: self.mint.next(order.id.lane()),
            order_id: order.id,
            key: Some(key.clone()),
            lines,
            remainder: asked.lines.is_none(),
            restock: asked.restock,
            amount,
            reference: asked.reference.clone(),
            created_at: self.now,
        };
        self.announce_with(order, EventKind::Refunded, |details| {
            (details.lines, details.amount) = (refund.lines.clone(), refund.amount);
            (details.refund_id, details.restock) = (Some(refund.id), Some(refund.restock));
        });
        self.journal.refunds.push(refund.clone());
        order.refunds.push(refund);
        Ok(false)
    }
}

fn remainder(line: &Line) -> Option<Units> {
    let quantity = (line.quantity.get() - line.refunded).try_into().ok()?;
    Some(Units { sku: line.sku.clone(), quantity })
}

/// Finds the line that can give `units` back.
fn locate(order: &Order, units: &Units) -> Result<usize, Problem> {
    let place = order.lines.iter().position(|line| line.sku == units.sku);
    let left = place.and_then(|place| remainder(&order.lines[place]));
    match (place, left.map_or(0, |left| left.quantity.get())) {
        (Some(place), left) if left >= units.quantity.get() => Ok(place),
        (_, left) => Err(Code::InvalidTransition
            .because(format!(
                "The order is {}, and has {left} of {} left to refund.",
                order.status, units.sku
            ))
            .about(&units.sku)
            .with(|details| details.order_status = Some(order.status))),
    }
}

fn has_same_lines(earlier: &Refund, asked: &Refunding) -> bool {
    match &asked.lines {
        Some(lines) => lines.same_as(earlier.lines.iter().cloned()),
        None => earlier.remainder,
    }
}

fn check_repeat(earlier: &Refund, asked: &Refunding) -> Result<(), Problem> {
    if has_same_lines(earlier, asked)
        && (earlier.restock, &earlier.reference) == (asked.restock, &asked.reference)
    {
        return Ok(());
    }
    Err(Code::IdempotencyKeyReused.because("This key was used for another refund of this order."))
}

/// One refund at the provider may be recorded in parts, but no part twice. `lines` are what is
/// asked for, written out.
fn check_not_recorded(order: &Order, asked: &Refunding, lines: &[Units]) -> Result<(), Problem> {
    let is_same = |earlier: &&Refund| {
        let same_units =
            earlier.lines.len() == lines.len() && lines.iter().all(|it| earlier.lines.contains(it));
        earlier.reference.is_some()
            && earlier.reference == asked.reference
            && (same_units || has_same_lines(earlier, asked))
    };
    let Some(first) = order.refunds.iter().find(is_same) else { return Ok(()) };
    let detail = format!("Refund {} has this reference and these lines already.", first.id);
    Err(Code::AlreadyExists.because(detail).with(|details| details.refund_id = Some(first.id)))
}
