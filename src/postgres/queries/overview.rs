//! Totals over the whole shop, and the searches that the dashboard offers.

use std::collections::HashMap;

use serde::Serialize;
use tokio_postgres::Row;
use utoipa::ToSchema;

use super::caseless::Caseless;
use crate::domain::{Availability, Item, Listing, Sale, SaleId, SaleState, Sku, Time};
use crate::postgres::{PROMPT, Params, Planning, Result, Store};

/// Where counting stops, so that a poll does not read a long list to its end.
const MOST_COUNTED: i64 = 1000;

/// Test sales are left out.
#[derive(Default, Serialize, ToSchema)]
pub struct Totals {
    pub items: i64,
    pub available: i64,
    /// The available units that could be ordered now, given times, pauses and capacities.
    pub on_offer: i64,
    pub held: i64,
    pub sold: i64,
    pub short: i64,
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
    /// Those of them that could be ordered now.
    pub on_offer: i64,
    /// The sum of its items'.
    pub short: i64,
}

/// An item, and how it stands with buyers.
#[derive(Serialize, ToSchema)]
pub struct ListedItem {
    #[serde(flatten)]
    pub item: Item,
    /// Its sale's, within its own times.
    pub state: SaleState,
    pub availability: Availability,
    /// The units that could be ordered now.
    pub on_offer: i64,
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
    /// A test sale's items are found only by `sku` or by `sale`.
    pub sku: Option<&'a Sku>,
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
        let mut all = Totals::default();
        for of_sale in self.totals_by_sale(None).await?.into_values() {
            all.add(&of_sale);
        }
        Ok(all)
    }

    /// For these sales, or else for all but test sales, with the items in no sale under `None`.
    async fn totals_by_sale(
        &self,
        sales: Option<Vec<&SaleId>>,
    ) -> Result<HashMap<Option<SaleId>, Totals>> {
        // Items with the same sale and times are open together, so one can stand for them all.
        let sql = "
            SELECT alike.*, now(), s AS its_sale,
                   (SELECT i FROM this_release.item_record i WHERE i.sku = alike.sku) AS item
            FROM (SELECT sale, min(sku) AS sku, count(*) AS items,
                         sum(available)::bigint AS available, sum(held)::bigint AS held,
                         sum(sold)::bigint AS sold, sum(short)::bigint AS short
                  FROM stockade.items WHERE $1::text[] IS NULL OR sale = ANY ($1)
                  GROUP BY sale, starts_at, ends_at) alike
            LEFT JOIN this_release.sale_record s ON s.id = alike.sale
            WHERE $1 IS NOT NULL OR s.test IS NOT TRUE";
        let mut by_sale = HashMap::<_, Totals>::new();
        for row in self.read_with(Planning::Bulk, PROMPT, sql, &[&sales]).await? {
            let sale: Option<Sale> = row.try_get("its_sale")?;
            let item = Item { available: row.get("available"), ..row.try_get("item")? };
            let totals = by_sale.entry(item.sale.clone()).or_default();
            totals.add(&Totals {
                items: row.get("items"),
                available: item.available,
                on_offer: Listing { item: &item, sale: sale.as_ref() }.on_offer(row.get("now")),
                held: row.get("held"),
                sold: row.get("sold"),
                short: row.get("short"),
            });
            if let Some(sale) = sale {
                totals.on_offer = totals.on_offer.min(sale.remaining_capacity());
            }
        }
        Ok(by_sale)
    }

    /// Running sales, then coming ones, then ended ones, each nearest first.
    pub async fn sale_totals(
        &self,
        id: Option<&SaleId>,
        text: &str,
        limit: i64,
    ) -> Result<Matches<SaleTotals>> {
        let wanted = Caseless::new(text);
        let sql = format!(
            "SELECT s, now() FROM this_release.sale_record s WHERE {} AND ($4::text IS NULL OR id = $4)",
            Caseless::is_in("concat(id, ' ', name)"),
        );
        let rows = self.read(&sql, &[&wanted.text, &wanted.from, &wanted.to, &id]).await?;
        let mut found: Vec<(Sale, Time)> =
            rows.iter().map(|row| (row.get(0), row.get(1))).collect();
        found.sort_by_cached_key(|(sale, now)| {
            let state = sale.state(*now);
            let distance = sale.starts_at.micros().abs_diff(now.micros());
            (state == SaleState::Ended, state == SaleState::Scheduled, distance, sale.id.clone())
        });
        found.truncate(limit as usize);

        let ids = found.iter().map(|(sale, _)| &sale.id).collect();
        let mut stock = self.totals_by_sale(Some(ids)).await?;
        let with_totals = |(sale, now): (Sale, Time)| {
            let totals = stock.remove(&Some(sale.id.clone())).unwrap_or_default();
            SaleTotals {
                state: sale.state(now),
                items: totals.items,
                available: totals.available.min(sale.remaining_capacity()),
                on_offer: totals.on_offer,
                short: totals.short,
                sale,
            }
        };
        Ok(Matches { data: found.into_iter().map(with_totals).collect(), count: rows.len() as i64 })
    }

    pub async fn search_items(&self, search: ItemSearch<'_>) -> Result<Matches<ListedItem>> {
        let found = format!(
            "SELECT sku, sale FROM stockade.items
             WHERE ($1 = '' OR strpos(folded_sku, $4) > 0 OR {})
               AND ($5::text IS NULL OR sku = $5) AND ($6::text IS NULL OR sale = $6)
               AND (coalesce($5, $6) IS NOT NULL OR sale IS NULL
                    OR sale NOT IN (SELECT id FROM stockade.sales WHERE test))",
            Caseless::is_in("name"),
        );
        let page = format!(
            "SELECT (SELECT i FROM this_release.item_record i WHERE i.sku = page.sku),
                    (SELECT s FROM this_release.sale_record s WHERE s.id = page.sale), now()
             FROM ({found} AND ($8::text IS NULL OR sku > $8)
                   ORDER BY CASE WHEN $7 THEN held END DESC, CASE WHEN $7 THEN sold END DESC, sku
                   LIMIT $9) page"
        );
        let ItemSearch { text, sku, sale, busiest, after, limit } = search;
        let wanted = Caseless::new(text);
        let folded = text.parse().map_or(wanted.text.clone(), |part: Sku| part.folded());
        let filter: Params = &[&wanted.text, &wanted.from, &wanted.to, &folded, &sku, &sale];
        let params = [filter, &[&busiest, &after, &limit]].concat();
        let planning = if busiest { Planning::Free } else { Planning::InIndexOrder };
        let rows = self.read_with(planning, PROMPT, &page, &params).await?;
        let mut count = rows.len() as i64;
        // A first page that is not full holds every match, so they need no second reading.
        if count == limit || after.is_some() {
            let sql = format!("SELECT count(*) FROM ({found} LIMIT {MOST_COUNTED}) counted");
            count = self.read(&sql, filter).await?[0].try_get(0)?;
        }
        Ok(Matches { count, data: rows.iter().map(ListedItem::read).collect::<Result<_>>()? })
    }
}

impl Totals {
    fn add(&mut self, more: &Self) {
        self.items += more.items;
        self.available += more.available;
        self.on_offer += more.on_offer;
        self.held += more.held;
        self.sold += more.sold;
        self.short += more.short;
    }
}

impl ListedItem {
    fn read(row: &Row) -> Result<Self> {
        let (item, sale, now): (Item, Option<Sale>, Time) =
            (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        let listing = Listing { item: &item, sale: sale.as_ref() };
        Ok(Self {
            state: listing.state(now),
            availability: listing.availability(),
            on_offer: listing.on_offer(now),
            item,
        })
    }
}
