//! The records and facts of sql/functions, each with its fields in the order that they have there.

use postgres_types::{FromSql, Json, Type};

use super::composite::{Fault, receives, sends, sends_and_receives};
use crate::domain::{
    Amount, Assumptions, Buyer, Currency, Facts, Flow, HoldChange, Holding, Id, Item, Key, Line,
    Metadata, Money, Needs, Order, Payment, Quantity, Refund, Restock, Sale, SaleId, Sku, Status,
    Tally, Time, Units,
};

sends_and_receives!(Money { amount, currency });
sends_and_receives!(Units { sku, quantity });
sends_and_receives!(Item {
    sku,
    name,
    price,
    per_buyer_limit,
    sale,
    starts_at,
    ends_at,
    total,
    available,
    held,
    sold,
    short,
    counted_at
});
sends_and_receives!(Sale {
    id,
    name,
    starts_at,
    ends_at,
    paused,
    per_buyer_limit,
    capacity,
    hold_seconds,
    public,
    admission,
    test,
    held,
    sold
});
sends_and_receives!(Payment {
    id,
    order_id,
    reference,
    amount,
    created_at,
    refund_reason,
    settled_at,
    settlement_reference
});
sends_and_receives!(Refund {
    id,
    order_id,
    key,
    lines,
    remainder,
    restock,
    amount,
    reference,
    created_at
});
sends_and_receives!(Restock {
    id,
    sku,
    key,
    quantity,
    expected_available,
    expected_total,
    set_unsold,
    as_of,
    reason
});

sends!(Needs {
    skus,
    sales,
    order_ids,
    paying,
    payment_references,
    buyers,
    buyer_prints,
    key_prints,
    line_skus,
    pass_holders,
    restock_skus,
    restock_keys,
    counted_skus,
    counted_at
});
receives!(Holding { buyer, sale, status, pass_lapses_at, skus, quantities, restocked, orders });
receives!(Tally { buyer, sale, sku, units });
receives!(Flow { sku, since, units });
receives!(Facts {
    now,
    items,
    sales,
    orders,
    returning_buyers,
    holdings,
    tallies,
    unread_buyers,
    used_references,
    restocks,
    flows
});
sends!(Assumptions { earliest, latest, skus, items, least_available, sale_ids, sales, most_taken });

/// Some events of one batch. The migration that made the table `events` describes the fields.
#[derive(Debug, Default)]
pub struct EventRow {
    pub test_sale: Option<SaleId>,
    pub order_ids: Vec<Option<Id>>,
    pub contents: Vec<i16>,
    pub types: Vec<String>,
    pub details: Vec<String>,
}
sends!(EventRow { test_sale, order_ids, contents, types, details });

/// An order as it is stored, with its lines in parallel arrays.
struct OrderRow {
    id: Id,
    created_at: Time,
    expires_at: Option<Time>,
    confirmed_at: Option<Time>,
    closed_at: Option<Time>,
    status: Status,
    test: bool,
    buyer: Buyer,
    key: Option<Key>,
    sale: Option<SaleId>,
    currency: Option<Currency>,
    skus: Vec<Sku>,
    quantities: Vec<Quantity>,
    unit_prices: Option<Vec<Option<Amount>>>,
    refunded: Option<Vec<i64>>,
    restocked: Option<Vec<i64>>,
    metadata: Option<Metadata>,
    pass_lapses_at: Option<Time>,
    history: Option<Json<Vec<HoldChange>>>,
    payments: Vec<Payment>,
    refunds: Option<Vec<Refund>>,
}
receives!(OrderRow {
    id,
    created_at,
    expires_at,
    confirmed_at,
    closed_at,
    status,
    test,
    buyer,
    key,
    sale,
    currency,
    skus,
    quantities,
    unit_prices,
    refunded,
    restocked,
    metadata,
    pass_lapses_at,
    history,
    payments,
    refunds
});

impl FromSql<'_> for Order {
    fn from_sql(record: &Type, raw: &[u8]) -> Result<Self, Fault> {
        fn at<T: Copy + Default>(values: &Option<Vec<T>>, place: usize) -> T {
            values.as_ref().and_then(|values| values.get(place)).copied().unwrap_or_default()
        }
        let row = OrderRow::from_sql(record, raw)?;
        let line = |(place, (sku, quantity))| Line {
            sku,
            quantity,
            refunded: at(&row.refunded, place),
            restocked: at(&row.restocked, place),
            unit_price: (at(&row.unit_prices, place).zip(row.currency))
                .map(|(amount, currency)| Money { amount, currency }),
        };
        let lines: Vec<_> =
            row.skus.into_iter().zip(row.quantities).enumerate().map(line).collect();
        let total = Money::total(lines.iter().map(|line| (line.unit_price, line.quantity.get())));
        let (mut payments, mut refunds) = (row.payments, row.refunds.unwrap_or_default());
        payments.sort_by_key(|payment| payment.id);
        refunds.sort_by_key(|refund| refund.id);
        Ok(Self {
            id: row.id,
            buyer: row.buyer,
            key: row.key,
            sale: row.sale,
            test: row.test,
            status: row.status,
            lines,
            total: total.ok().flatten(),
            created_at: row.created_at,
            expires_at: row.expires_at,
            confirmed_at: row.confirmed_at,
            closed_at: row.closed_at,
            payments,
            refunds,
            metadata: row.metadata,
            pass_lapses_at: row.pass_lapses_at,
            history: row.history.map(|Json(history)| history).unwrap_or_default(),
        })
    }

    fn accepts(record: &Type) -> bool {
        OrderRow::accepts(record)
    }
}
