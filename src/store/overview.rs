//! Totals over the whole shop, and the searches that the dashboard offers.

use serde::Serialize;
use tokio_postgres::Row;
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::{Error, Result, Store};
use crate::domain::{Item, Sale, SaleId, SaleState, Sku, Time};

/// Test sales are left out.
#[derive(Serialize, ToSchema)]
pub struct Totals {
    pub items: i64,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    /// Counted up to 1,000.
    pub refunds_due: i64,
    /// Counted up to 1,000.
    pub failed_webhooks: i64,
}

#[derive(Serialize, ToSchema)]
pub struct SaleTotals {
    #[serde(flatten)]
    pub sale: Sale,
    pub state: SaleState,
    pub items: i64,
    /// The units that its items and its capacity allow.
    pub available: i64,
}

/// The start of a list, and how long the whole list is.
#[derive(Serialize, ToSchema)]
pub struct Matches<T> {
    pub data: Vec<T>,
    pub count: i64,
}

pub struct ItemSearch<'a> {
    /// Part of a SKU or a name, in any letter case.
    pub text: &'a str,
    /// Naming a test sale is the only way to its items.
    pub sale: Option<&'a SaleId>,
    /// Most held, then most sold, come first. Otherwise they are in SKU order.
    pub busiest: bool,
    pub after: Option<&'a Sku>,
    pub limit: i64,
}

impl Store {
    /// With the database's time.
    pub async fn totals(&self) -> Result<(Totals, Time)> {
        let sql = "
            SELECT now(), count(*) AS items, coalesce(sum(available), 0)::bigint AS available,
                   coalesce(sum(held), 0)::bigint AS held, coalesce(sum(sold), 0)::bigint AS sold,
                   (SELECT count(*) FROM (
                        SELECT FROM stockade.payments p
                        WHERE refund_reason IS NOT NULL AND settled_at IS NULL
                          AND NOT (SELECT test FROM stockade.orders o WHERE o.id = p.order_id)
                        LIMIT 1000) due) AS refunds_due,
                   (SELECT count(*) FROM (
                        SELECT FROM stockade.deliveries WHERE attempts > 0 LIMIT 1000) failed
                   ) AS failed_webhooks
            FROM stockade.items
            WHERE sale IS NULL OR sale NOT IN (SELECT id FROM stockade.sales WHERE test)";
        let row = only(self.read(sql, &[]).await?)?;
        let totals = Totals {
            items: row.get("items"),
            available: row.get("available"),
            held: row.get("held"),
            sold: row.get("sold"),
            refunds_due: row.get("refunds_due"),
            failed_webhooks: row.get("failed_webhooks"),
        };
        Ok((totals, row.get("now")))
    }

    /// The first hundred: running sales, then coming ones, then ended ones, each nearest first.
    pub async fn sale_totals(
        &self,
        id: Option<&SaleId>,
        text: &str,
    ) -> Result<Matches<SaleTotals>> {
        let sql = "
            SELECT s, now(), matches, items, available
            FROM (SELECT s, id, count(*) OVER () AS matches, row_number() OVER (
                      ORDER BY (ends_at <= now()) IS TRUE, starts_at > now(),
                               abs(extract(epoch FROM starts_at - now())), id) AS place
                  FROM stockade.sale_record s
                  WHERE ($1::text IS NULL OR id = $1)
                    AND strpos(lower(concat(id, ' ', name) COLLATE \"default\"), lower($2)) > 0
                  ORDER BY place LIMIT 100) found,
                 LATERAL (SELECT count(*) AS items, coalesce(sum(available), 0)::bigint AS available
                          FROM stockade.items WHERE sale = found.id) stock
            ORDER BY place";
        let rows = self.read(sql, &[&id, &text]).await?;
        let totals = |row: &Row| {
            let sale: Sale = row.get("s");
            SaleTotals {
                state: sale.state(row.get("now")),
                items: row.get("items"),
                available: sale.room().min(row.get("available")),
                sale,
            }
        };
        let count = rows.first().map_or(0, |row| row.get("matches"));
        Ok(Matches { data: rows.iter().map(totals).collect(), count })
    }

    pub async fn search_items(&self, search: ItemSearch<'_>) -> Result<Matches<Item>> {
        let sql = "
            WITH found AS NOT MATERIALIZED (
                SELECT sku, held, sold FROM stockade.items
                WHERE ($1 = '' OR strpos(folded_sku, $2) > 0 OR strpos(lower(name), lower($1)) > 0)
                  AND CASE WHEN $3::text IS NOT NULL THEN sale = $3
                      ELSE sale IS NULL OR sale NOT IN (SELECT id FROM stockade.sales WHERE test) END)
            SELECT (SELECT count(*) FROM found), ARRAY(
                SELECT (SELECT i FROM stockade.item_record i WHERE i.sku = page.sku)
                FROM (SELECT sku FROM found WHERE $5::text IS NULL OR sku > $5
                      ORDER BY CASE WHEN $4 THEN held END DESC, CASE WHEN $4 THEN sold END DESC, sku
                      LIMIT $6) page)";
        let ItemSearch { text, sale, busiest, after, limit } = search;
        let text: String = text.nfc().collect();
        let folded = text.parse().map_or(text.clone(), |part: Sku| part.folded());
        let row = only(self.read(sql, &[&text, &folded, &sale, &busiest, &after, &limit]).await?)?;
        Ok(Matches { count: row.try_get(0)?, data: row.try_get(1)? })
    }
}

fn only(mut rows: Vec<Row>) -> Result<Row> {
    rows.pop().ok_or_else(|| Error::Fault("an aggregate gave no row".into()))
}
