//! Items: their settings, lists and history.

use std::{fmt, str::FromStr};

use crate::domain::{
    Changes, Code, Item, ItemPatch, Needs, NewItem, Problem, SaleId, Sku, StockChange, Time,
};
use crate::postgres::{Client, PROMPT, Params, Planning, Result, Store, column};

impl Store {
    pub async fn create_item(&self, new: &NewItem) -> Result<Item> {
        let sales = new.sale.iter().cloned().collect();
        let needs = Needs { skus: vec![new.sku.clone()], sales, ..Needs::default() };
        self.edit(&needs, async |client, ledger| {
            let item = ledger.create_item(new)?;
            let twin = "SELECT (SELECT sku FROM stockade.items WHERE folded_sku = $1)";
            match client.one(twin, &[&new.sku.folded()]).await?.try_get::<_, Option<Sku>>(0)? {
                None => Ok(item),
                Some(twin) => Err(Code::AlreadyExists
                    .because("An item has this SKU, apart from letter case.")
                    .about(&twin))?,
            }
        })
        .await
    }

    pub async fn edit_item(&self, sku: &Sku, patch: &ItemPatch) -> Result<Item> {
        let sales = patch.sale.iter().flatten().cloned().collect();
        let needs = Needs { skus: vec![sku.clone()], sales, ..Needs::default() };
        self.edit(&needs, async |_, ledger| Ok(ledger.edit_item(sku, patch)?)).await
    }

    pub async fn item(&self, sku: &Sku) -> Result<Item> {
        let rows = self.read("SELECT i FROM stockade.item_record i WHERE sku = $1", &[sku]).await?;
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
            SELECT i FROM stockade.item_record i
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
            SELECT step, at, cause, available, held, sold,
                   CASE WHEN cause = 'restocked' THEN '{}' ELSE subjects[:100] END AS order_ids,
                   CASE WHEN cause = 'restocked' THEN
                       (SELECT reason FROM stockade.restocks WHERE id = subjects[1]) END AS reason,
                   CASE WHEN cause = 'restocked' THEN 0 ELSE cardinality(subjects) END AS orders
            FROM stockade.movements
            WHERE sku = $1 AND ($2::timestamptz IS NULL OR (at, step) < ($2, $3))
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
            }
        };
        Ok(rows.iter().map(change).collect())
    }
}

/// Inserts the items that a ledger created, and saves the settings of those that it edited.
pub(in crate::postgres) async fn store_settings(client: &Client, changes: &Changes) -> Result<()> {
    if !changes.created_items.is_empty() {
        let insert = "
            INSERT INTO stockade.items (sku, folded_sku, name, price, currency, per_buyer_limit,
                                        sale, starts_at, ends_at, total, available)
            SELECT sku, folded_sku, name, (price).amount, (price).currency, per_buyer_limit,
                   sale, starts_at, ends_at, total, available
            FROM (SELECT (item).*, folded_sku
                  FROM (SELECT unnest($1::stockade.item_record[]) AS item,
                               unnest($2::text[]) AS folded_sku) sent) new";
        let folded: Vec<_> = changes.created_items.iter().map(|item| item.sku.folded()).collect();
        client.run(insert, &[&changes.created_items, &folded]).await?;
    }
    if !changes.edited_items.is_empty() {
        let update = "
            UPDATE stockade.items i
            SET name = e.name, price = (e.price).amount, currency = (e.price).currency,
                per_buyer_limit = e.per_buyer_limit, sale = e.sale, starts_at = e.starts_at,
                ends_at = e.ends_at
            FROM unnest($1::stockade.item_record[]) e WHERE i.sku = e.sku";
        client.run(update, &[&changes.edited_items]).await?;
    }
    Ok(())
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
