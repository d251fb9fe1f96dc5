//! Reading and searching orders.

use actix_web::web::{Data, Path};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::http::{
    State,
    auth::{Reader, ReaderOrBuyer},
    extract::Query,
    order_reader::OrderReader,
    reply::{self, Page, Reply},
};
use crate::{
    domain::{Buyer, Id, Key, Order, PageSize, Problem, Reference, SaleId, Sku, Status, Time},
    postgres::OrderFilter,
};

/// Read an order
#[utoipa::path(get, path = "/v1/orders/{id}", tag = "orders", params(("id" = Id, Path)),
    responses((status = 200, description = "The order.", body = Order)))]
pub async fn get_order(
    caller: ReaderOrBuyer,
    id: Path<Id>,
    reader: Data<OrderReader>,
    state: Data<State>,
) -> Reply {
    match caller.is_operator() {
        true => reply::ok(caller.store(&state).orders_by_id(vec![*id]).await?.order(*id)?),
        false => reply::ok(&reader.read(*id, caller.token()).await?),
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OrderQuery {
    /// An order's id or short id, a buyer, or the reference of a payment or a refund, given whole.
    search: Option<Reference>,
    buyer: Option<Buyer>,
    /// Needs `buyer`.
    idempotency_key: Option<Key>,
    sku: Option<Sku>,
    sale: Option<SaleId>,
    status: Option<Status>,
    payment_reference: Option<Reference>,
    created_after: Option<Time>,
    created_before: Option<Time>,
    /// Includes test sales' orders, as naming such a sale or its item does.
    test: Option<bool>,
    pub(super) after: Option<Id>,
    pub(super) limit: Option<PageSize>,
}

impl OrderQuery {
    pub(super) fn into_filter(self) -> Result<OrderFilter, Problem> {
        if self.idempotency_key.is_some() && self.buyer.is_none() {
            return Err(Problem::invalid("idempotency_key", "needs `buyer`, whose key it is"));
        }
        Ok(OrderFilter {
            search: self.search,
            buyer: self.buyer,
            key: self.idempotency_key,
            sku: self.sku,
            sale: self.sale,
            status: self.status,
            payment_reference: self.payment_reference,
            created_after: self.created_after,
            created_before: self.created_before,
            with_test: self.test.unwrap_or(false),
        })
    }
}

/// Search orders
#[utoipa::path(get, path = "/v1/orders", tag = "orders", params(OrderQuery),
    responses((status = 200, description = "Newest first.", body = Page<Order>)))]
pub async fn list_orders(caller: Reader, Query(query): Query<OrderQuery>) -> Reply {
    let (after, limit) = (query.after, query.limit);
    let filter = query.into_filter()?;
    let orders = async |limit| caller.store.orders(&filter, after, limit).await;
    Page::fetch(limit, orders, |order| order.id).await
}
