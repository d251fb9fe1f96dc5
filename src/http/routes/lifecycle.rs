//! What follows an order: payment, cancellation, more time, refunds.

use actix_web::{
    http::StatusCode,
    web::{Data, Path},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    auth::buyer_token,
    auth::{Reader, Shop, ShopOrBuyer},
    body::Json,
    crowd::WorkerRedis,
    extract::{IdempotencyKey, Query},
    order_reader::OrderReader,
    reply::{self, Page, Reply},
};
use crate::{
    actors::CommandSender,
    domain::{
        Change, Command, Confirmation, HoldSeconds, Id, Order, Outcome, PageSize, Payment,
        Reference, Refunding,
    },
};

async fn change(sender: &CommandSender, id: Id, change: Change) -> Reply {
    reply::outcome(StatusCode::OK, &sender.submit(Command::Change(id, change)).await?)
}

/// Confirm a payment
///
/// An expired hold takes its units again if it can. A payment that buys nothing is recorded, and
/// answered with 409 `refund_due`. A repeated reference gets the same verdict.
#[utoipa::path(post, path = "/v1/orders/{id}/confirm", tag = "orders", params(("id" = Id, Path)),
    request_body = Confirmation,
    responses((status = 200, description = "This payment bought the order.", body = Order)))]
pub async fn confirm_order(
    _: Shop,
    id: Path<Id>,
    Json(confirmation): Json<Confirmation>,
    sender: Data<CommandSender>,
) -> Reply {
    change(&sender, *id, Change::Confirm(confirmation)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// Cancel a hold
#[utoipa::path(post, path = "/v1/orders/{id}/cancel", tag = "orders", params(("id" = Id, Path)),
    responses((status = 200, description = "It is cancelled or expired.", body = Order)))]
pub async fn cancel_order(
    caller: ShopOrBuyer,
    id: Path<Id>,
    _: Json<Nothing>,
    sender: Data<CommandSender>,
    reader: Data<OrderReader>,
    redis: Data<WorkerRedis>,
) -> Reply {
    let token = caller.token();
    if token.is_some() {
        reader.read(*id, token).await?;
    }
    let verdict = sender.submit(Command::Change(*id, Change::Cancel)).await;
    if let Ok(Outcome::Order { order, .. }) = &verdict {
        redis.rooms.note_cancel(order).await;
    }
    let verdict = if token.is_some() { buyer_token::redact(verdict) } else { verdict };
    reply::outcome(StatusCode::OK, &verdict?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    /// Counted from now.
    hold_seconds: HoldSeconds,
}

/// Extend a hold
///
/// It is never shortened, and never passes the server's maximum, counted from `created_at`.
#[utoipa::path(post, path = "/v1/orders/{id}/extend", tag = "orders", params(("id" = Id, Path)),
    request_body = Extension, responses((status = 200, description = "Still held.", body = Order)))]
pub async fn extend_order(
    _: Shop,
    id: Path<Id>,
    Json(extension): Json<Extension>,
    sender: Data<CommandSender>,
) -> Reply {
    change(&sender, *id, Change::Extend(extension.hold_seconds)).await
}

/// Record a refund
///
/// Stockade moves no money: refund the buyer through the payment provider as well.
#[utoipa::path(post, path = "/v1/orders/{id}/refunds", tag = "orders",
    params(("id" = Id, Path), IdempotencyKey), request_body = Refunding,
    responses((status = 200, description = "The order, with its refunds.", body = Order)))]
pub async fn refund_order(
    _: Shop,
    id: Path<Id>,
    IdempotencyKey(key): IdempotencyKey,
    Json(refunding): Json<Refunding>,
    sender: Data<CommandSender>,
) -> Reply {
    change(&sender, *id, Change::Refund(key, refunding)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DueQuery {
    /// Includes those of test sales.
    test: Option<bool>,
    after: Option<Id>,
    limit: Option<PageSize>,
}

/// List payments that are due back
#[utoipa::path(get, path = "/v1/refunds-due", tag = "refunds due", params(DueQuery),
    responses((status = 200, description = "Oldest first.", body = Page<Payment>)))]
pub async fn list_refunds_due(caller: Reader, Query(query): Query<DueQuery>) -> Reply {
    let with_test = query.test.unwrap_or(false);
    let payments = async |limit| caller.store.refunds_due(with_test, query.after, limit).await;
    Page::fetch(query.limit, payments, |payment| payment.id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    reference: Option<Reference>,
}

#[derive(Serialize, ToSchema)]
struct Settled {
    #[serde(flatten)]
    payment: Payment,
    /// It was settled before this request, and keeps that time and reference.
    already_settled: bool,
}

/// Mark a payment as paid back
#[utoipa::path(post, path = "/v1/refunds-due/{id}/settle", tag = "refunds due",
    params(("id" = Id, Path)), request_body = Option<Settlement>,
    responses((status = 200, description = "Settled, now or before.", body = Settled)))]
pub async fn settle_refund_due(
    caller: Shop,
    id: Path<Id>,
    Json(settlement): Json<Settlement>,
) -> Reply {
    let (payment, already_settled) =
        caller.store.settle(*id, settlement.reference.as_ref()).await?;
    reply::ok(&Settled { payment, already_settled })
}
