//! Finding orders.

use super::{Client, PROMPT, Planning, Result, Store, column, rows::OrderRow};
use crate::domain::{Buyer, Id, Key, Order, Problem, Reference, SaleId, Sku, Status, Time};

#[derive(Debug, Clone, Default)]
pub struct OrderFilter {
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

/// The index that a search walks, newest first. Its other filters are tried on what that finds.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Orders,
    Buyers,
    Statuses,
    /// The journal lists each batch's orders by item and by sale, which saves two indexes.
    Journal(&'static str),
}

impl Store {
    pub async fn order(&self, id: Id) -> Result<Order> {
        let rows = self.read("SELECT o FROM stockade.order_record o WHERE id = $1", &[&id]).await?;
        let order = column::<OrderRow>(rows)?.pop();
        Ok(order.ok_or_else(|| Problem::not_found("order"))?.into())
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
        let with_test = filter.with_test || filter.sku.is_some() || filter.sale.is_some();
        let walk = self.choose_walk(filter).await?;
        let params = [
            &least as _,
            &bound as _,
            &least.time() as _,
            &bound.time() as _,
            &filter.buyer as _,
            &filter.key as _,
            &filter.sku as _,
            &filter.sale as _,
            &filter.status as _,
            &filter.payment_reference as _,
            &with_test as _,
            &limit as _,
        ];
        let planning = if matches!(walk, Walk::Orders | Walk::Buyers) {
            Planning::Free
        } else {
            Planning::InIndexOrder
        };
        let rows = self.read_with(planning, PROMPT, &search_sql(walk), &params).await?;
        let mut orders: Vec<Order> =
            column::<OrderRow>(rows)?.into_iter().map(Into::into).collect();
        orders.sort_by_key(|order| std::cmp::Reverse(order.id));
        Ok(orders)
    }

    async fn choose_walk(&self, filter: &OrderFilter) -> Result<Walk> {
        let journal = match filter {
            OrderFilter { payment_reference: Some(_), .. } => return Ok(Walk::Orders),
            OrderFilter { buyer: Some(_), .. } => return Ok(Walk::Buyers),
            OrderFilter { sku: Some(_), .. } => Some(Walk::Journal("m.sku = $7")),
            OrderFilter { sale: Some(_), .. } => Some(Walk::Journal("m.sale = $8")),
            _ => None,
        };
        Ok(match (journal, filter.status) {
            (None, None) => Walk::Orders,
            (None, Some(_)) => Walk::Statuses,
            (Some(_), Some(status)) if self.is_rare(status).await? => Walk::Statuses,
            (Some(journal), _) => journal,
        })
    }

    async fn is_rare(&self, status: Status) -> Result<bool> {
        let sql = "SELECT FROM stockade.orders WHERE status = ANY (ARRAY[$1::stockade.status])
                   ORDER BY status, id OFFSET 20000 LIMIT 1";
        Ok(self.read_with(Planning::InIndexOrder, PROMPT, sql, &[&status]).await?.is_empty())
    }

    /// Takes about `most` holds that are due, for this replica to expire. Says if there are more.
    pub async fn claim_due_holds(&self, most: i32) -> Result<(Vec<Id>, bool)> {
        let sql = "SELECT due, more FROM stockade.claim_due_holds($1)";
        let claim = async |client: &Client| client.one(sql, &[&most]).await;
        let row = Client::borrow(&self.writes, PROMPT, claim).await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }
}

fn search_sql(walk: Walk) -> String {
    let (source, order) = match walk {
        Walk::Orders => ("stockade.orders o WHERE true".into(), "o.id DESC"),
        Walk::Buyers => (
            "(SELECT * FROM stockade.orders WHERE buyer_print = stockade.fingerprint($5)
                AND ($6::text IS NULL OR key_print = stockade.fingerprint($5 || chr(10) || $6))
              OFFSET 0) o WHERE true"
                .into(),
            "o.id DESC",
        ),
        Walk::Statuses => ("stockade.orders o WHERE true".into(), "o.status DESC, o.id DESC"),
        Walk::Journal(subject) => (
            format!(
                "stockade.movements m, unnest(m.subjects) placed,
                 LATERAL (SELECT * FROM stockade.orders WHERE id = placed OFFSET 0) o
                 WHERE {subject} AND m.cause = 'placed' AND m.at BETWEEN $3 AND $4"
            ),
            "m.at DESC, o.id DESC",
        ),
    };
    // An order of several items is in the journal once for each. Repeats are dropped outside the
    // ordered walk, because PostgreSQL 15 would sort all of it for a DISTINCT within.
    let (distinct, columns, page) = match walk {
        Walk::Journal(_) => {
            ("DISTINCT", "m.at, o.id", ") found ORDER BY at DESC, id DESC LIMIT $12")
        }
        _ => ("", "o.id", "LIMIT $12) found"),
    };
    format!(
        "SELECT (SELECT r FROM stockade.order_record r WHERE r.id = page.id),
                $3::timestamptz, $4::timestamptz
         FROM (SELECT {distinct} * FROM (SELECT {columns} FROM {source}
                 AND o.id >= $1 AND o.id < $2
                 AND ($5::text IS NULL OR o.buyer = $5)
                 AND ($6::text IS NULL OR o.key = $6)
                 AND ($7::text IS NULL OR $7 = ANY (o.skus))
                 AND ($8::text IS NULL OR o.sale = $8)
                 AND ($9::stockade.status IS NULL OR o.status = ANY (ARRAY[$9]))
                 AND ($10::text IS NULL
                      OR o.id = (SELECT order_id FROM stockade.payments WHERE reference = $10))
                 AND ($11 OR (NOT o.test) IS TRUE)
               ORDER BY {order} {page}) page"
    )
}
