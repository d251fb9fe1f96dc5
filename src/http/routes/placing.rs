//! Placing orders, singly and in batches.

use std::sync::Arc;

use actix_web::{http::StatusCode, web::Data};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::http::{
    State,
    auth::buyer_token::{self, BuyerToken},
    auth::{Shop, ShopOrBuyer},
    body::{self, Body, Json},
    crowd::{Crowd, WorkerRedis},
    extract::IdempotencyKey,
    reply::{self, Reply},
};
use crate::{
    actors::CommandSender,
    domain::{
        Buyer, Code, Command, Fingerprint, HoldSeconds, Key, Lines, Metadata, Order, Outcome,
        Placement, Problem, Reference, Units, Verdict, at_most,
    },
    waiting_room::ShownPass,
};

const MAX_BATCH_ORDERS: usize = 1000;
const MAX_BATCH_BYTES: usize = 8 << 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOrder {
    /// Required, unless a buyer token names the buyer.
    buyer: Option<Buyer>,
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
    /// From the waiting room, for a sale that has one.
    pass: Option<Box<str>>,
    /// Required in a batch. A single order has the header instead.
    idempotency_key: Option<Key>,
}

impl NewOrder {
    /// Keeps it within what a buyer token may ask for.
    fn confine(&mut self, token: &BuyerToken) -> Result<(), Problem> {
        token.check_buyer(self.buyer.as_ref())?;
        self.buyer = Some(token.buyer.clone());
        let shops_own = [
            ("confirm", self.confirm == Some(true)),
            ("payment_reference", self.payment_reference.is_some()),
            ("hold_seconds", self.hold_seconds.is_some()),
            ("metadata", self.metadata.is_some()),
        ];
        if let Some((field, _)) = shops_own.into_iter().find(|(_, is_sent)| *is_sent) {
            let problem = Code::Forbidden.because(format!("A buyer token may not send `{field}`."));
            return Err(problem.with(|details| details.field = Some(field.into())));
        }
        self.lines.iter().try_for_each(|line| token.check_sku(&line.sku))
    }

    /// A bad pass is no fault here: the rules refuse it, unless the order is a repeat.
    fn into_placement(self, key: Key, crowd: &Crowd) -> Result<Placement, Problem> {
        let buyer = self.buyer.ok_or_else(|| Problem::invalid("buyer", "is required"))?;
        let confirm = self.confirm.unwrap_or(false);
        if self.idempotency_key.is_some_and(|in_body| in_body != key) {
            return Err(Problem::invalid("idempotency_key", "differs from the header"));
        }
        if self.payment_reference.is_some() && !confirm {
            return Err(Problem::invalid("payment_reference", "needs `confirm: true`"));
        }
        Ok(Placement {
            pass: self.pass.and_then(|pass| crowd.rooms.admitted_to(&pass, &buyer)),
            fingerprint: Fingerprint::of(&buyer, &key),
            buyer,
            key,
            lines: self.lines,
            hold_seconds: self.hold_seconds,
            confirm,
            payment_reference: self.payment_reference,
            metadata: self.metadata,
            from_buyer: false,
        })
    }
}

/// Place an order
///
/// The same buyer and key give the same order, as it now stands, with `Idempotent-Replayed: true`.
/// Check `status` before charging.
#[utoipa::path(post, path = "/v1/orders", tag = "orders", params(IdempotencyKey),
    request_body = NewOrder, responses((status = 201, description = "Committed.", body = Order)))]
pub async fn place_order(
    caller: ShopOrBuyer,
    IdempotencyKey(key): IdempotencyKey,
    Json(mut order): Json<NewOrder>,
    sender: Data<CommandSender>,
    state: Data<State>,
    redis: Data<WorkerRedis>,
) -> Reply {
    let token = caller.token();
    token.map_or(Ok(()), |token| order.confine(token))?;
    let placement =
        Placement { from_buyer: token.is_some(), ..order.into_placement(key, &state.crowd)? };
    let shown = ShownPass::of(&placement);
    let verdict = sender.submit(Command::Place(placement)).await;
    count(&state, &verdict);
    if let Some(shown) = shown {
        redis.rooms.note_order(shown, &verdict).await;
    }
    let verdict = if token.is_some() { buyer_token::redact(verdict) } else { verdict };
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
    #[serde(borrow, deserialize_with = "at_most::<MAX_BATCH_ORDERS, _, _>")]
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
    sender: Data<CommandSender>,
    state: Data<State>,
    redis: Data<WorkerRedis>,
) -> Reply {
    if !sender.has_permits() {
        return Err(Problem::overloaded());
    }
    let Batch { orders } = body::parse(&body.bytes)?;
    let mut with_passes = Vec::new();
    let commands = orders.into_iter().enumerate().map(|(index, json)| {
        let placement = batched_placement(json, &state.crowd)?;
        with_passes.extend(ShownPass::of(&placement).map(|shown| (index, shown)));
        Ok(Command::Place(placement))
    });
    let verdicts = sender.submit_all(commands).await;
    verdicts.iter().for_each(|verdict| count(&state, verdict));
    let note = |(index, shown): (usize, _)| redis.rooms.note_order(shown, &verdicts[index]);
    join_all(with_passes.into_iter().map(note)).await;
    reply::ok(&BatchResults { results: verdicts.into_iter().map(Into::into).collect() })
}

fn batched_placement(json: &RawValue, crowd: &Crowd) -> Result<Placement, Problem> {
    let mut order: NewOrder = body::parse(json.get().as_bytes())?;
    let key = order.idempotency_key.take().ok_or_else(|| {
        Code::IdempotencyKeyMissing.because("Each order in a batch needs an `idempotency_key`.")
    })?;
    order.into_placement(key, crowd)
}
