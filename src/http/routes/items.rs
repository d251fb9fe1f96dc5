//! Items and their stock.

use actix_web::{
    http::StatusCode,
    web::{Data, Path},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    auth::{Admin, Inspector, Reader},
    body::Json,
    extract::{IdempotencyKey, Query},
    reply::{self, Page, Reply},
};
use crate::{
    actors::CommandSender,
    domain::{
        Adjustment, Command, Count, Delta, Item, ItemPatch, Label, NewItem, PageSize, Problem,
        Restocking, SaleId, Sku, StockChange, Time,
    },
    postgres::HistoryCursor,
};

/// Create an item
#[utoipa::path(post, path = "/v1/admin/items", tag = "items", request_body = NewItem,
    responses((status = 201, description = "The item.", body = Item)))]
pub async fn create_item(caller: Admin, Json(item): Json<NewItem>) -> Reply {
    reply::created(&caller.store.create_item(&item).await?)
}

/// Change an item's settings
#[utoipa::path(patch, path = "/v1/admin/items/{sku}", tag = "items", params(("sku" = Sku, Path)),
    request_body = ItemPatch, responses((status = 200, description = "The item.", body = Item)))]
pub async fn edit_item(caller: Admin, sku: Path<Sku>, Json(patch): Json<ItemPatch>) -> Reply {
    reply::ok(&caller.store.edit_item(&sku, &patch).await?)
}

/// Read an item
#[utoipa::path(get, path = "/v1/items/{sku}", tag = "items", params(("sku" = Sku, Path)),
    responses((status = 200, description = "The item.", body = Item)))]
pub async fn get_item(caller: Reader, sku: Path<Sku>) -> Reply {
    reply::ok(&caller.store.item(&sku).await?)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ItemQuery {
    pub(super) sku: Option<Sku>,
    pub(super) sale: Option<SaleId>,
    /// Includes test sales' items, as naming such a sale or its item does.
    pub(super) test: Option<bool>,
    pub(super) after: Option<Sku>,
    pub(super) limit: Option<PageSize>,
}

/// List items
#[utoipa::path(get, path = "/v1/items", tag = "items", params(ItemQuery),
    responses((status = 200, description = "In SKU order.", body = Page<Item>)))]
pub async fn list_items(caller: Reader, Query(query): Query<ItemQuery>) -> Reply {
    let ItemQuery { sku, sale, test, after, limit } = query;
    let (sku, sale, after) = (sku.as_ref(), sale.as_ref(), after.as_ref());
    let items = async |limit| caller.store.items(sku, sale, test == Some(true), after, limit).await;
    Page::fetch(limit, items, |item| item.sku.clone()).await
}

/// One of `quantity`, `set_unsold`, and `set_available` with both expected counts.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RestockRequest {
    quantity: Option<Delta>,
    /// The units that were not yet sold at `as_of`, held ones included. What was sold, returned,
    /// added or withdrawn since is allowed for.
    set_unsold: Option<Count>,
    /// Now, if absent.
    as_of: Option<Time>,
    set_available: Option<Count>,
    expected_available: Option<Count>,
    expected_total: Option<Count>,
    reason: Option<Label>,
}

impl RestockRequest {
    fn adjustment(&self) -> Result<Adjustment, Problem> {
        let checked = (self.set_available, self.expected_available, self.expected_total);
        let (field, fault) = match (self.quantity, self.set_unsold, checked) {
            (None, Some(unsold), (None, None, None)) => {
                return Ok(Adjustment::Count { unsold, as_of: self.as_of });
            }
            (_, Some(_), _) => {
                ("set_unsold", "cannot go with quantity, set_available or expected counts")
            }
            _ if self.as_of.is_some() => ("as_of", "needs set_unsold"),
            (Some(quantity), _, (None, None, None)) => return Ok(Adjustment::Add(quantity)),
            (Some(_), ..) => ("quantity", "cannot go with set_available or expected counts"),
            (_, _, (Some(available), Some(expected_available), Some(expected_total))) => {
                return Ok(Adjustment::Set { available, expected_available, expected_total });
            }
            (_, _, (None, ..)) => {
                ("quantity", "is required, unless set_unsold or set_available is given")
            }
            (_, _, (_, None, _)) => ("expected_available", "is required with set_available"),
            (_, _, (.., None)) => ("expected_total", "is required with set_available"),
        };
        Err(Problem::invalid(field, fault))
    }
}

/// Add, withdraw or set stock
#[utoipa::path(post, path = "/v1/admin/items/{sku}/restock", tag = "items",
    params(("sku" = Sku, Path), IdempotencyKey), request_body = RestockRequest,
    responses((status = 200, description = "The item.", body = Item)))]
pub async fn restock_item(
    _: Admin,
    sku: Path<Sku>,
    IdempotencyKey(key): IdempotencyKey,
    Json(request): Json<RestockRequest>,
    sender: Data<CommandSender>,
) -> Reply {
    let adjustment = request.adjustment()?;
    let restocking = Restocking { sku: sku.into_inner(), key, adjustment, reason: request.reason };
    reply::outcome(StatusCode::OK, &sender.submit(Command::Restock(restocking)).await?)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    after: Option<String>,
    limit: Option<PageSize>,
}

/// List every change of an item's stock
#[utoipa::path(get, path = "/v1/admin/items/{sku}/history", tag = "items",
    params(("sku" = Sku, Path), HistoryQuery),
    responses((status = 200, description = "Newest first.", body = Page<StockChange>)))]
pub async fn item_history(
    caller: Inspector,
    sku: Path<Sku>,
    Query(query): Query<HistoryQuery>,
) -> Reply {
    let after = query.after.map(|cursor| cursor.parse()).transpose();
    let after = after.map_err(|_| Problem::invalid("after", "must be the `next` of a page"))?;
    let changes = async |limit| caller.store.history(&sku, after, limit).await;
    Page::fetch(query.limit, changes, HistoryCursor::after).await
}
