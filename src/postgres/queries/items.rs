//! Items: their settings, lists and history.

use std::{fmt, str::FromStr};

use super::import::TWINS;
use crate::domain::{
    Item, ItemPatch, Needs, NewItem, Problem, SaleId, Sku, Spellings, StockChange, Time,
};
use crate::postgres::{PROMPT, Params, Planning, Result, Store, column};

impl Store {
    pub async fn create_item(&self, new: &NewItem) -> Result<Item> {
        let sales = new.sale.iter().cloned().collect();
        let needs = Needs { skus: vec![new.sku.clone()], sales, ..Needs::default() };
        self.edit(&needs, async |client, ledger| {
            let item = ledger.create_item(new)?;
            let twins = client.rows(TWINS, &[&needs.skus, &[new.sku.folded()].as_slice()]).await?;
            Spellings::new(column(twins)?).claim(&new.sku)?;
            Ok(item)
        })
        .await
    }

    pub async fn edit_item(&self, sku: &Sku, patch: &ItemPatch) -> Result<Item> {
        let sales = patch.sale.iter().flatten().cloned().collect();
        let needs = Needs { skus: vec![sku.clone()], sales, ..Needs::default() };
        self.edit(&needs, async |_, ledger| Ok(ledger.edit_item(sku, patch)?)).await
    }

    pub async fn item(&self, sku: &Sku) -> Result<Item> {
        let rows =
            self.read("SELECT i FROM this_release.item_record i WHERE sku = $1", &[sku]).await?;
        Ok(column(rows)?.pop().ok_or_else(|| Problem::not_found("item"))?)
    }

    /// In SKU order. Naming a test sale, or one of its items, is asking for it.
    pub async fn items(
        &self,
        sku: Option<&Sku>,
        sale: Option<&SaleId>,
        with_test: bool,
        after: Option<&Sku>,
        limit: i64,
    ) -> Result<Vec<Item>> {
        // With `= ANY`, only the index by sale gives this order, so the planner takes no other.
        let sql = "
            SELECT i FROM this_release.item_record i
            WHERE ($1::text IS NULL OR sku = $1) AND ($2::text IS NULL OR sale = ANY (ARRAY[$2]))
              AND ($3 OR sale IS NULL OR sale NOT IN (SELECT id FROM stockade.sales WHERE test))
              AND ($4::text IS NULL OR sku > $4)
            ORDER BY CASE WHEN $2 IS NOT NULL THEN sale END, sku LIMIT $5";
        let with_test = with_test || sku.is_some() || sale.is_some();
        let params: Params = &[&sku, &sale, &with_test, &after, &limit];
        column(self.read_with(Planning::InIndexOrder, PROMPT, sql, params).await?)
    }

    /// Newest first.
    pub async fn history(
        &self,
        sku: &Sku,
        after: Option<HistoryCursor>,
        limit: i64,
    ) -> Result<Vec<StockChange>> {
        self.item(sku).await?;
        let sql = "
            SELECT step, at, cause, available, held, sold, short, r.reason, r.set_unsold,
                   r.stocktake IS TRUE AS stocktake,
                   CASE WHEN r.set_unsold IS NOT NULL THEN coalesce(r.as_of, at) END AS as_of,
                   CASE WHEN cause = 'restocked' THEN '{}' ELSE subjects[:100] END AS order_ids,
                   CASE WHEN cause = 'restocked' THEN 0 ELSE cardinality(subjects) END AS orders
            FROM stockade.movements m
            LEFT JOIN LATERAL (SELECT * FROM stockade.restocks
                               WHERE cause = 'restocked' AND id = subjects[1] OFFSET 0) r ON true
            WHERE m.sku = $1 AND ($2::timestamptz IS NULL OR (at, step) < ($2, $3))
            ORDER BY at DESC, step DESC LIMIT $4";
        let (at, step) = after.map(|cursor| (cursor.at, cursor.step)).unzip();
        let params = [sku as _, &at as _, &step as _, &limit as _];
        let rows = self.read_with(Planning::InIndexOrder, PROMPT, sql, &params).await?;
        let change = |row: &tokio_postgres::Row| {
            let (available, held, sold) = (row.get("available"), row.get("held"), row.get("sold"));
            StockChange {
                step: row.get("step"),
                created_at: row.get("at"),
                cause: row.get("cause"),
                available_change: available,
                held_change: held,
                sold_change: sold,
                total_change: available + held + sold,
                orders: row.get("orders"),
                order_ids: row.get("order_ids"),
                reason: row.get("reason"),
                short_change: row.get("short"),
                stocktake: row.get("stocktake"),
                set_unsold: row.get("set_unsold"),
                as_of: row.get("as_of"),
            }
        };
        Ok(rows.iter().map(change).collect())
    }
}

/// A place in an item's history.
#[derive(Debug, Clone, Copy)]
pub struct HistoryCursor {
    at: Time,
    step: i32,
}

impl HistoryCursor {
    pub fn after(change: &StockChange) -> Self {
        Self { at: change.created_at, step: change.step }
    }
}

impl fmt::Display for HistoryCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.at.micros(), self.step)
    }
}

impl FromStr for HistoryCursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (micros, step) = text.split_once('-').unwrap_or_default();
        Ok(Self { at: Time::from_micros(micros.parse()?), step: step.parse()? })
    }
}
