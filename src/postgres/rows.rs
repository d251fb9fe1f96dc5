//! Orders and facts as PostgreSQL sends them.

use postgres_types::FromSql;

use crate::domain::{
    Amount, Buyer, Currency, Facts, Id, Item, Key, Line, Metadata, Money, Order, Payment, Quantity,
    Reference, Refund, Restock, Sale, SaleId, Sku, Status, Time, Usage,
};

#[derive(Debug, FromSql)]
#[postgres(name = "order_record")]
pub struct OrderRow {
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
    payments: Option<Vec<Payment>>,
    refunds: Option<Vec<Refund>>,
}

impl From<OrderRow> for Order {
    fn from(row: OrderRow) -> Self {
        fn at<T: Copy + Default>(values: &Option<Vec<T>>, place: usize) -> T {
            values.as_ref().and_then(|values| values.get(place)).copied().unwrap_or_default()
        }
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
        let mut payments = row.payments.unwrap_or_default();
        let mut refunds = row.refunds.unwrap_or_default();
        payments.sort_by_key(|payment| payment.id);
        refunds.sort_by_key(|refund| refund.id);
        Self {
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
        }
    }
}

#[derive(Debug, FromSql)]
#[postgres(name = "facts")]
pub struct FactsRow {
    now: Time,
    items: Vec<Item>,
    sales: Vec<Sale>,
    orders: Vec<OrderRow>,
    returning_buyers: Vec<i64>,
    usage: Vec<Usage>,
    used_references: Vec<Reference>,
    restocks: Vec<Restock>,
}

impl From<FactsRow> for Facts {
    fn from(row: FactsRow) -> Self {
        Self {
            now: row.now,
            items: row.items,
            sales: row.sales,
            orders: row.orders.into_iter().map(Order::from).collect(),
            returning_buyers: row.returning_buyers,
            usage: row.usage,
            used_references: row.used_references,
            restocks: row.restocks,
        }
    }
}
