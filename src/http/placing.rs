//! Placing orders, singly and in batches.

use std::sync::Arc;

use actix_web::{http::StatusCode, web::Data};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    State,
    auth::Shop,
    body::{self, Body, Json},
    extract::IdempotencyKey,
    reply::{self, Reply},
};
use crate::{
    actors::Desk,
    domain::{
        Buyer, Code, Command, HoldSeconds, Key, Lines, Metadata, Order, Outcome, Placement,
        Problem, Reference, Units, Verdict,
    },
};

const MAX_BATCH_ORDERS: usize = 1000;
const MAX_BATCH_BYTES: usize = 8 << 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOrder {
    buyer: Buyer,
    /// Lines of one SKU are summed. The order takes all of them or none.
    #[schema(value_type = Vec<Units>, min_items = 1, max_items = 100)]
    lines: Lines,
    /// The sale's if absent, or else the server's default.
    hold_seconds: Option<HoldSeconds>,
    /// Sells at once, with no hold.
    confirm: Option<bool>,
    /// Only with `confirm`.
    payment_reference: Option<Reference>,
    metadata: Option<Metadata>,
    /// Required in a batch. A single order has the header instead.
    idempotency_key: Option<Key>,
}

impl NewOrder {
    fn into_command(self, key: Key) -> Result<Command, Problem> {
        let confirm = self.confirm.unwrap_or(false);
        if self.idempotency_key.is_some_and(|in_body| in_body != key) {
            return Err(Problem::invalid("idempotency_key", "differs from the header"));
        }
        if self.payment_reference.is_some() && !confirm {
            return Err(Problem::invalid("payment_reference", "needs `confirm: true`"));
        }
        Ok(Command::Place(Placement {
            buyer: self.buyer,
            key,
            lines: self.lines,
            hold_seconds: self.hold_seconds,
            confirm,
            payment_reference: self.payment_reference,
            metadata: self.metadata,
            from_buyer: false,
            admitted_to: None,
        }))
    }
}

/// Place an order
///
/// The same buyer and key give the same order, as it now stands, with `Idempotent-Replayed: true`.
/// Check `status` before charging.
#[utoipa::path(post, path = "/v1/orders", tag = "orders", params(IdempotencyKey),
    request_body = NewOrder, responses((status = 201, description = "Committed.", body = Order)))]
pub async fn place_order(
    _: Shop,
    IdempotencyKey(key): IdempotencyKey,
    Json(order): Json<NewOrder>,
    desk: Data<Desk>,
    state: Data<State>,
) -> Reply {
    let verdict = desk.submit(order.into_command(key)?).await;
    count(&state, &verdict);
    reply::outcome(StatusCode::CREATED, &verdict?)
}

fn count(state: &State, verdict: &Verdict) {
    match verdict {
        Ok(Outcome::Order { replayed: true, .. }) => drop(state.metrics.orders_replayed.inc()),
        verdict => state.metrics.orders.count(verdict.as_ref().err().map(|problem| problem.code)),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch<'a> {
    #[serde(borrow)]
    #[schema(value_type = Vec<NewOrder>, max_items = 1000)]
    orders: Vec<&'a RawValue>,
}

#[derive(Serialize, ToSchema)]
struct BatchResults {
    /// In the order sent.
    results: Vec<BatchResult>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum BatchResult {
    Placed { status: u16, order: Arc<Order>, replayed: bool },
    Refused { status: u16, problem: Problem },
}

impl From<Verdict> for BatchResult {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Ok(Outcome::Order { order, replayed }) => Self::Placed { status: 201, order, replayed },
            Ok(Outcome::Item { .. }) => unreachable!("a placement ends in an order"),
            Err(problem) => Self::Refused { status: problem.status, problem },
        }
    }
}

/// Place up to 1,000 orders
///
/// Each has its own `idempotency_key`, and succeeds or fails on its own.
#[utoipa::path(post, path = "/v1/orders/batch", tag = "orders", request_body = Batch,
    responses((status = 200, description = "A result for each order.", body = BatchResults)))]
pub async fn place_orders(
    _: Shop,
    body: Body<MAX_BATCH_BYTES>,
    desk: Data<Desk>,
    state: Data<State>,
) -> Reply {
    if !desk.has_room() {
        return Err(Problem::overloaded());
    }
    let Batch { orders } = body::parse(&body.bytes)?;
    if orders.len() > MAX_BATCH_ORDERS {
        let fault = format!("must be at most {MAX_BATCH_ORDERS}, not {}", orders.len());
        return Err(Problem::invalid("orders", fault));
    }
    let verdicts = desk.submit_all(orders.into_iter().map(batched_command)).await;
    verdicts.iter().for_each(|verdict| count(&state, verdict));
    reply::ok(&BatchResults { results: verdicts.into_iter().map(Into::into).collect() })
}

fn batched_command(json: &RawValue) -> Result<Command, Problem> {
    let mut order: NewOrder = body::parse(json.get().as_bytes())?;
    let key = order.idempotency_key.take().ok_or_else(|| {
        Code::IdempotencyKeyMissing.because("Each order in a batch needs an `idempotency_key`.")
    })?;
    order.into_command(key)
}
