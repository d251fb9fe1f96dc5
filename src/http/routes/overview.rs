//! The figures that the dashboard polls.

use std::{collections::BTreeMap, sync::LazyLock};

use actix_web::web::Data;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    State,
    auth::{Admin, Inspector},
    extract::Query,
    reply::{self, Reply},
};
use crate::{
    domain::{Label, PageSize, SaleId, Sku, Time},
    metrics::Metrics,
    postgres::WebhookLag,
    postgres::overview::{Alerts, ItemSearch, ListedItem, Matches, SaleTotals, Totals},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OverviewQuery {
    /// Sums the stock of every item. Without it, `totals` is null.
    totals: Option<bool>,
    /// Narrows `sales` and `items` to this sale.
    sale: Option<SaleId>,
    /// How many sales to list. Without it, `sales` is null.
    sale_limit: Option<PageSize>,
    /// Part of a sale's id or name.
    sale_search: Option<Label>,
    /// How many items to list. Without it, `items` is null.
    limit: Option<PageSize>,
    /// Narrows `items` to this one.
    sku: Option<Sku>,
    /// Part of an item's SKU or name.
    search: Option<Label>,
    /// Lists the items with most held, then most sold, first.
    busiest: Option<bool>,
    /// Lists the items whose SKU sorts after this.
    after: Option<Sku>,
}

#[derive(Serialize, ToSchema)]
struct Overview {
    /// The database's clock.
    server_time: Time,
    /// Whether the caller's token is an admin's.
    can_edit: bool,
    alerts: Alerts,
    /// For each endpoint that this replica sends to.
    webhook_lag: Vec<WebhookLag>,
    totals: Option<Totals>,
    /// Running, then coming, then ended.
    sales: Option<Matches<SaleTotals>>,
    items: Option<Matches<ListedItem>>,
    replica: Replica,
}

/// The counters of the replica that answered, since it started. They come with its id because a
/// load balancer could send a separate request for `/metrics` to another.
#[derive(Serialize, ToSchema)]
struct Replica {
    /// New at every start.
    id: String,
    /// Orders decided, by problem code or `ok`.
    orders: BTreeMap<String, u64>,
    /// Requests answered within each number of seconds, the last being `+Inf`.
    latency: BTreeMap<String, u64>,
}

impl Replica {
    fn read(metrics: &Metrics) -> Self {
        static ID: LazyLock<String> = LazyLock::new(|| format!("{:08x}", rand::random::<u32>()));
        let mut within = 0;
        let cumulative = |(bound, count): (f64, u64)| {
            within += count;
            (if bound.is_finite() { bound.to_string() } else { "+Inf".into() }, within)
        };
        Self {
            id: ID.clone(),
            orders: metrics.orders.counts().map(|(code, count)| (code.into(), count)).collect(),
            latency: metrics.request_seconds.buckets().into_iter().map(cumulative).collect(),
        }
    }
}

/// Summarise the shop
///
/// All but `replica` is read from PostgreSQL, and so is the same on every replica.
#[utoipa::path(get, path = "/v1/admin/overview", tag = "operations", params(OverviewQuery),
    responses((status = 200, description = "The figures.", body = Overview)))]
pub async fn overview(
    caller: Inspector,
    admin: Option<Admin>,
    Query(query): Query<OverviewQuery>,
    state: Data<State>,
) -> Reply {
    let sale = query.sale.as_ref();
    let totals = match query.totals {
        Some(true) => Some(caller.store.totals().await?),
        _ => None,
    };
    let sales = match query.sale_limit {
        None => None,
        Some(limit) => {
            Some(caller.store.sale_totals(sale, trimmed(&query.sale_search), limit.get()).await?)
        }
    };
    let items = match query.limit {
        None => None,
        Some(limit) => {
            let search = ItemSearch {
                text: trimmed(&query.search),
                sku: query.sku.as_ref(),
                sale,
                busiest: query.busiest == Some(true),
                after: query.after.as_ref(),
                limit: limit.get(),
            };
            Some(caller.store.search_items(search).await?)
        }
    };
    let webhook_lag = caller.store.webhook_lag(&state.webhook_endpoints).await?;
    // Last, so that the time is close to that of the counters.
    let (alerts, server_time) = caller.store.alerts().await?;
    let replica = Replica::read(&state.metrics);
    let can_edit = admin.is_some();
    reply::ok(&Overview {
        server_time,
        can_edit,
        alerts,
        webhook_lag,
        totals,
        sales,
        items,
        replica,
    })
}

fn trimmed(text: &Option<Label>) -> &str {
    text.as_deref().unwrap_or_default().trim()
}
