//! Finding orders.

use std::ops::Range;

use tokio_postgres::Row;

use crate::domain::{Buyer, Id, Key, Ledger, Needs, Order, Reference, SaleId, Sku, Status, Time};
use crate::postgres::{Params, Planning, Result, Store, batch::READ_FACTS, column};

#[derive(Debug, Clone, Default)]
pub struct OrderFilter {
    /// An id, a short id, a buyer, or the reference of a payment or a refund.
    pub search: Option<Reference>,
    pub buyer: Option<Buyer>,
    pub key: Option<Key>,
    pub sku: Option<Sku>,
    pub sale: Option<SaleId>,
    pub status: Option<Status>,
    pub payment_reference: Option<Reference>,
    pub created_after: Option<Time>,
    pub created_before: Option<Time>,
    /// Includes test sales' orders. Naming such a sale, or one of its items, does too.
    pub with_test: bool,
}

impl Store {
    /// A ledger that has those of the orders that exist, with their items and sales.
    pub async fn orders_by_id(&self, order_ids: Vec<Id>) -> Result<Ledger> {
        let needs = Needs { order_ids, ..Needs::default() };
        let facts = self.read_durable(Planning::Free, READ_FACTS, &[&needs]).await?;
        Ok(self.ledger(facts[0].try_get(0)?))
    }

    /// Newest first, starting below `after`.
    pub async fn orders(
        &self,
        filter: &OrderFilter,
        after: Option<Id>,
        limit: i64,
    ) -> Result<Vec<Order>> {
        let next_micro = |time: Time| Time::from_micros(time.micros() + 1);
        let least = Id::first_at(filter.created_after.map_or(Time::from_micros(0), next_micro));
        let bound = filter.created_before.map(Id::first_at).into_iter().chain(after).min();
        let bound = bound.unwrap_or(Id::MAX);
        let rows = match filter {
            OrderFilter { search: Some(text), .. } => {
                self.search(text, filter, least..bound, limit).await?
            }
            OrderFilter { buyer: Some(_), .. } | OrderFilter { payment_reference: Some(_), .. } => {
                self.look_up(filter, least..bound, limit).await?
            }
            OrderFilter { sku: None, sale: None, .. } => {
                self.walk_orders(filter, least..bound, limit).await?
            }
            _ => self.walk_journal(filter, least..bound, limit).await?,
        };
        let mut orders: Vec<Order> = column(rows)?;
        orders.sort_by_key(|order| std::cmp::Reverse(order.id));
        orders.dedup_by_key(|order| order.id);
        orders.truncate(limit as usize);
        Ok(orders)
    }

    /// The newest orders that `text` names, and the newest of the buyer that it names.
    async fn search(
        &self,
        text: &Reference,
        filter: &OrderFilter,
        ids: Range<Id>,
        limit: i64,
    ) -> Result<Vec<Row>> {
        let mut rows = self.look_up(filter, ids.clone(), limit).await?;
        let allowed = |buyer: &Buyer| filter.buyer.as_ref().is_none_or(|only| only == buyer);
        if let Some(buyer) = text.parse().ok().filter(allowed) {
            let filter = OrderFilter { search: None, buyer: Some(buyer), ..filter.clone() };
            rows.extend(self.look_up(&filter, ids, limit).await?);
        }
        Ok(rows)
    }

    /// Reads the orders of a buyer, or those that an id or a reference names, and filters those.
    async fn look_up(&self, filter: &OrderFilter, ids: Range<Id>, limit: i64) -> Result<Vec<Row>> {
        let sql = include_str!("../../../sql/queries/search_buyer.sql");
        let OrderFilter { search, buyer, key, payment_reference, sku, sale, status, .. } = filter;
        let with_test = filter.with_test || sku.is_some() || sale.is_some();
        let Range { start, end } = &ids;
        let (least, most) = search.as_deref().and_then(ids_named_by).unzip();
        let params: Params = &[
            start,
            end,
            &limit,
            buyer,
            key,
            payment_reference,
            sku,
            sale,
            status,
            &with_test,
            search,
            &least,
            &most,
        ];
        self.records(Planning::InIndexOrder, sql, params).await
    }

    /// Walks back through all orders, or through those of one status.
    async fn walk_orders(
        &self,
        filter: &OrderFilter,
        ids: Range<Id>,
        limit: i64,
    ) -> Result<Vec<Row>> {
        // With `= ANY`, only the index by status gives this order, so the planner takes no other.
        let sql = "
            SELECT id FROM stockade.orders
            WHERE id >= $1 AND id < $2 AND ($4::stockade.status IS NULL OR status = ANY (ARRAY[$4]))
              AND ($5 OR (NOT test) IS TRUE)
            ORDER BY CASE WHEN $4 IS NOT NULL THEN status END DESC, id DESC LIMIT $3";
        let params: Params = &[&ids.start, &ids.end, &limit, &filter.status, &filter.with_test];
        self.records(Planning::InIndexOrder, sql, params).await
    }

    /// The journal lists each batch's orders by item and by sale, which saves two indexes.
    async fn walk_journal(
        &self,
        filter: &OrderFilter,
        ids: Range<Id>,
        limit: i64,
    ) -> Result<Vec<Row>> {
        let sql = include_str!("../../../sql/queries/search_journal.sql");
        let OrderFilter { sku, sale, status, .. } = filter;
        let params: Params = &[&ids.start, &ids.end, sku, sale, status, &limit];
        self.records(Planning::InIndexOrder, sql, params).await
    }

    /// The orders whose ids a query finds, in no certain order.
    async fn records(&self, planning: Planning, ids: &str, params: Params<'_>) -> Result<Vec<Row>> {
        let sql = format!(
            "SELECT (SELECT r FROM this_release.order_record r WHERE r.id = page.id) FROM ({ids}) page"
        );
        self.read_durable(planning, &sql, params).await
    }

    /// Takes about `most` holds that are due, for this replica to expire. Says if there are more.
    pub async fn claim_due_holds(&self, most: i32) -> Result<(Vec<Id>, bool)> {
        let sql = "SELECT due, more FROM this_release.claim_due_holds($1)";
        let row = &self.write(sql, &[&most]).await?[0];
        Ok((row.try_get(0)?, row.try_get(1)?))
    }
}

/// The least and the greatest id that `text` can stand for, if it is an id or a short id.
///
/// A short id, as dashboard/lib/format.js writes it, is an id's first 14 digits, a hyphen, and its
/// last 8 without leading zeros. The first are its time, so the primary key finds its batch.
fn ids_named_by(text: &str) -> Option<(Id, Id)> {
    if let Ok(id) = text.parse() {
        return Some((id, id));
    }
    let (time, end) = text.split_once('-').filter(|(time, _)| time.len() == 14)?;
    let with_middle = |digit: &str| format!("{time}{}{end:0>8}", digit.repeat(10)).parse().ok();
    with_middle("0").zip(with_middle("f"))
}
