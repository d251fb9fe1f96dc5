//! Totals over the whole shop, and the searches that the dashboard offers.

use serde::Serialize;
use tokio_postgres::Row;
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::domain::{Item, Sale, SaleId, SaleState, Sku, Time};
use crate::postgres::{PROMPT, Params, Planning, Result, Store, column};

/// Where counting stops, so that a poll does not read a long list to its end.
const MOST_COUNTED: i64 = 1000;

/// Test sales are left out.
#[derive(Serialize, ToSchema)]
pub struct Totals {
    pub items: i64,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
}

/// What waits for an operator, counted up to 1,000.
#[derive(Serialize, ToSchema)]
pub struct Alerts {
    pub refunds_due: i64,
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

/// The start of a list, and how long the whole list is. Items are counted up to 1,000.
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
    pub async fn alerts(&self) -> Result<(Alerts, Time)> {
        let sql = "
            SELECT now(),
                   (SELECT count(*) FROM (
                        SELECT FROM stockade.payments p
                        WHERE refund_reason IS NOT NULL AND settled_at IS NULL
                          AND NOT (SELECT test FROM stockade.orders o WHERE o.id = p.order_id)
                        ORDER BY id LIMIT $1) due) AS refunds_due,
                   (SELECT count(*) FROM (
                        SELECT FROM stockade.deliveries WHERE attempts > 0 ORDER BY id LIMIT $1) failed
                   ) AS failed_webhooks";
        let row = &self.read_with(Planning::InIndexOrder, PROMPT, sql, &[&MOST_COUNTED]).await?[0];
        let (refunds_due, failed_webhooks) = (row.get("refunds_due"), row.get("failed_webhooks"));
        Ok((Alerts { refunds_due, failed_webhooks }, row.get("now")))
    }

    pub async fn totals(&self) -> Result<Totals> {
        let sql = "
            SELECT count(*) AS items, coalesce(sum(available), 0)::bigint AS available,
                   coalesce(sum(held), 0)::bigint AS held, coalesce(sum(sold), 0)::bigint AS sold
            FROM stockade.items
            WHERE sale IS NULL OR sale NOT IN (SELECT id FROM stockade.sales WHERE test)";
        let row = &self.read(sql, &[]).await?[0];
        Ok(Totals {
            items: row.get("items"),
            available: row.get("available"),
            held: row.get("held"),
            sold: row.get("sold"),
        })
    }

    /// Running sales, then coming ones, then ended ones, each nearest first.
    pub async fn sale_totals(
        &self,
        id: Option<&SaleId>,
        text: &str,
        limit: i64,
    ) -> Result<Matches<SaleTotals>> {
        let sql = "
            SELECT s, now(), matches, items, available
            FROM (SELECT s, id, count(*) OVER () AS matches, row_number() OVER (
                      ORDER BY (ends_at <= now()) IS TRUE, starts_at > now(),
                               abs(extract(epoch FROM starts_at - now())), id) AS place
                  FROM stockade.sale_record s
                  WHERE ($1::text IS NULL OR id = $1)
                    AND strpos(lower(concat(id, ' ', name) COLLATE \"default\"), lower($2)) > 0
                  ORDER BY place LIMIT $3) found,
                 LATERAL (SELECT count(*) AS items, coalesce(sum(available), 0)::bigint AS available
                          FROM stockade.items WHERE sale = found.id) stock
            ORDER BY place";
        let rows = self.read(sql, &[&id, &text, &limit]).await?;
        let totals = |row: &Row| {
            let sale: Sale = row.get("s");
            SaleTotals {
                state: sale.state(row.get("now")),
                items: row.get("items"),
                available: sale.remaining_capacity().min(row.get("available")),
                sale,
            }
        };
        let count = rows.first().map_or(0, |row| row.get("matches"));
        Ok(Matches { data: rows.iter().map(totals).collect(), count })
    }

    pub async fn search_items(&self, search: ItemSearch<'_>) -> Result<Matches<Item>> {
        let found = "
            SELECT sku FROM stockade.items
            WHERE ($1 = '' OR strpos(folded_sku, $2) > 0 OR strpos(lower(name), lower($1)) > 0)
              AND CASE WHEN $3::text IS NOT NULL THEN sale = $3
                  ELSE sale IS NULL OR sale NOT IN (SELECT id FROM stockade.sales WHERE test) END";
        let ItemSearch { text, sale, busiest, after, limit } = search;
        let text: String = text.nfc().collect();
        let folded = text.parse().map_or(text.clone(), |part: Sku| part.folded());
        let page = format!(
            "SELECT (SELECT i FROM stockade.item_record i WHERE i.sku = page.sku)
             FROM ({found} AND ($5::text IS NULL OR sku > $5)
                   ORDER BY CASE WHEN $4 THEN held END DESC, CASE WHEN $4 THEN sold END DESC, sku
                   LIMIT $6) page"
        );
        let planning = if busiest { Planning::Free } else { Planning::InIndexOrder };
        let params: Params = &[&text, &folded, &sale, &busiest, &after, &limit];
        let rows = self.read_with(planning, PROMPT, &page, params).await?;
        let mut count = rows.len() as i64;
        // Only a search with few matches reads every item, and then its page holds them all.
        if count == limit || after.is_some() {
            let sql = format!("SELECT count(*) FROM ({found} LIMIT {MOST_COUNTED}) counted");
            count = self.read(&sql, &[&text, &folded, &sale]).await?[0].try_get(0)?;
        }
        Ok(Matches { count, data: column(rows)? })
    }
}
