//! A batch's changes, as `record` in sql/functions takes them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use postgres_types::Json;

use super::{composite::sends, records::EventRow};
use crate::domain::{
    Amount, Buyer, Changes, Currency, Deadline, EventData, HoldChange, Id, ItemChange, Key, Line,
    Metadata, Movement, NewEvent, Order, Payment, Placed, Quantity, Refund, Restock, SaleChange,
    SaleId, Sku, Status, Time, Usage,
};

sends!(ItemChange { sku, available, held, sold, short, counted_at });
sends!(SaleChange { id, held, sold });
sends!(Usage { buyer, sale, sku, units, start_tally });
sends!(Deadline { due_at, order_ids });
sends!(Movement { sku, sale, cause, available, held, sold, short, subjects });

#[derive(Debug)]
pub struct ChangesRow<'a> {
    at: Time,
    placed: NewOrders<'a>,
    items: &'a [ItemChange],
    sales: &'a [SaleChange],
    orders: Vec<OrderChange<'a>>,
    payments: Vec<&'a Payment>,
    refunds: &'a [Refund],
    restocks: &'a [Restock],
    usage: &'a [Usage],
    deadlines: &'a [Deadline],
    movements: &'a [Movement],
    events: Vec<EventRow>,
}
sends!(ChangesRow<'_> {
    at, placed, items, sales, orders, payments, refunds, restocks, usage, deadlines, movements, events
});

impl<'a> ChangesRow<'a> {
    pub fn of(changes: &'a Changes) -> Self {
        // Rows with a unique key go in its order, so that two batches cannot deadlock on them.
        let mut placed: Vec<_> = changes.placed.iter().collect();
        placed.sort_unstable_by_key(|(fingerprint, _)| *fingerprint);
        let mut payments: Vec<_> = changes.payments.iter().collect();
        payments.sort_unstable_by_key(|payment| &payment.reference);
        Self {
            at: changes.at,
            placed: NewOrders::of(&placed),
            items: &changes.items,
            sales: &changes.sales,
            orders: changes.changed.iter().map(|order| OrderChange::of(order)).collect(),
            payments,
            refunds: &changes.refunds,
            restocks: &changes.restocks,
            usage: &changes.usage,
            deadlines: &changes.deadlines,
            movements: &changes.movements,
            events: event_rows(&changes.events),
        }
    }
}

/// What a new order may have in common with others.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Cart<'a> {
    expires_at: Option<Time>,
    confirmed_at: Option<Time>,
    status: Status,
    test: bool,
    sale: Option<&'a SaleId>,
    currency: Option<Currency>,
    skus: Vec<&'a Sku>,
    quantities: Vec<Quantity>,
    unit_prices: Option<Vec<Option<Amount>>>,
}
sends!(Cart<'_> {
    expires_at, confirmed_at, status, test, sale, currency, skus, quantities, unit_prices
});

impl<'a> Cart<'a> {
    fn of(order: &'a Order) -> Self {
        let lines = || order.lines.iter();
        let currency = lines().find_map(|line| Some(line.unit_price?.currency));
        Self {
            expires_at: order.expires_at,
            confirmed_at: order.confirmed_at,
            status: order.status,
            test: order.test,
            sale: order.sale.as_ref(),
            currency,
            skus: lines().map(|line| &line.sku).collect(),
            quantities: lines().map(|line| line.quantity).collect(),
            unit_prices: currency
                .map(|_| lines().map(|line| Some(line.unit_price?.amount)).collect()),
        }
    }
}

#[derive(Debug, Default)]
struct NewOrders<'a> {
    carts: Vec<Cart<'a>>,
    cart_places: Vec<i32>,
    ids: Vec<Id>,
    buyers: Vec<&'a Buyer>,
    keys: Vec<Option<&'a Key>>,
    buyer_prints: Vec<i64>,
    key_prints: Vec<i64>,
    metadata: Vec<Option<&'a Metadata>>,
    passes: Vec<Option<Time>>,
}
sends!(NewOrders<'_> {
    carts, cart_places, ids, buyers, keys, buyer_prints, key_prints, metadata, passes
});

impl<'a> NewOrders<'a> {
    fn of(placed: &[&'a Placed]) -> Self {
        let (mut new, mut places) = (Self::default(), HashMap::default());
        for (fingerprint, order) in placed {
            let place = places.entry(Cart::of(order)).or_insert_with_key(|cart| {
                new.carts.push(cart.clone());
                new.carts.len() as i32
            });
            new.cart_places.push(*place);
            new.ids.push(order.id);
            new.buyers.push(&order.buyer);
            new.keys.push(order.key.as_ref());
            new.buyer_prints.push(fingerprint.buyer);
            new.key_prints.push(fingerprint.key);
            new.metadata.push(order.metadata.as_ref());
            new.passes.push(order.pass_lapses_at);
        }
        new
    }
}

#[derive(Debug)]
struct OrderChange<'a> {
    id: Id,
    status: Status,
    expires_at: Option<Time>,
    confirmed_at: Option<Time>,
    closed_at: Option<Time>,
    refunded: Option<Vec<i64>>,
    restocked: Option<Vec<i64>>,
    history: Option<Json<&'a [HoldChange]>>,
}
sends!(OrderChange<'_> {
    id, status, expires_at, confirmed_at, closed_at, refunded, restocked, history
});

impl<'a> OrderChange<'a> {
    fn of(order: &'a Order) -> Self {
        // Every field is named, so that a new one cannot go unsaved by oversight.
        let Order {
            id,
            status,
            expires_at,
            confirmed_at,
            closed_at,
            ref lines,
            ref refunds,
            ref history,
            // These have rows of their own, or never change.
            payments: _,
            buyer: _,
            key: _,
            sale: _,
            test: _,
            total: _,
            created_at: _,
            metadata: _,
            pass_lapses_at: _,
        } = *order;
        let after_refunds = |count: fn(&Line) -> i64| {
            (!refunds.is_empty()).then(|| lines.iter().map(count).collect())
        };
        Self {
            id,
            status,
            expires_at,
            confirmed_at,
            closed_at,
            refunded: after_refunds(|line| line.refunded),
            restocked: after_refunds(|line| line.restocked),
            history: (!history.is_empty()).then_some(Json(history)),
        }
    }
}

fn event_rows(events: &[NewEvent]) -> Vec<EventRow> {
    /// A page of the feed reads whole rows.
    const MOST_IN_A_ROW: usize = 1000;
    let mut by_test_sale = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        by_test_sale.entry(&event.test_sale).or_default().push(event);
    }
    by_test_sale.values().flat_map(|events| events.chunks(MOST_IN_A_ROW)).map(event_row).collect()
}

fn event_row(events: &[&NewEvent]) -> EventRow {
    let mut row = EventRow { test_sale: events[0].test_sale.clone(), ..EventRow::default() };
    let mut places = HashMap::default();
    for NewEvent { kind, data, .. } in events {
        let mut add = |details: serde_json::Result<String>| {
            row.types.push(kind.to_string());
            row.details.push(details.expect("events have only string keys"));
            row.types.len() as i16
        };
        let (order_id, place) = match data {
            EventData::Order { order_id, details } => {
                let place = places.entry((kind, details));
                (Some(*order_id), *place.or_insert_with(|| add(serde_json::to_string(details))))
            }
            EventData::Restock { .. } => (None, add(serde_json::to_string(data))),
        };
        row.order_ids.push(order_id);
        row.contents.push(place);
    }
    row
}
