//! The waiting room: joining, polling, and the operator's count.

use std::sync::Arc;

use actix_web::{
    http::header::{self, HeaderValue},
    web::{Data, Path},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    State,
    auth::buyer_token::BuyerToken,
    auth::{Caller, Inspector, ReaderOrBuyer, ShopOrBuyer},
    body::Json,
    crowd::WorkerRedis,
    extract::Query,
    reply::{self, Page, Reply},
};
use crate::{
    domain::{Buyer, Code, Problem, SaleId, SaleState, Time},
    waiting_room::{CachedSale, Commitment, QueueAction, QueueStatus, Signer, Visit, WaitingRoom},
};

/// For those whom no place in line tells when to call.
const IDLE_RETRY_SECONDS: u8 = 30;
/// Someone with a pass need poll only to learn that all is sold.
const ADMITTED_RETRY_SECONDS: u8 = 5;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Joining {
    /// Required, here or in the query, unless a buyer token names the buyer.
    buyer: Option<Buyer>,
    /// From an earlier join. It gets a place in the draw back if the line has been lost.
    ticket: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Whose {
    /// Not needed with a buyer token.
    buyer: Option<Buyer>,
}

#[derive(Serialize, ToSchema)]
struct Place<'a> {
    state: PlaceState,
    /// Once the sale has started: 1 is next, and 0 is admitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<u64>,
    /// When to poll again. Someone who is much later than this may be passed over meanwhile.
    retry_after_seconds: u8,
    /// Once admitted. Send it as the `pass` of an order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass_expires_at: Option<Time>,
    /// On joining before the start. Keep it, and send it with any later join.
    #[serde(skip_serializing_if = "Option::is_none")]
    ticket: Option<String>,
    /// On joining.
    #[serde(skip_serializing_if = "Option::is_none")]
    draw: Option<Commitment<'a>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum PlaceState {
    Waiting,
    Admitted,
    SoldOut,
    Ended,
}

/// Join a sale's waiting room
///
/// Those who join before the start are shuffled, and later arrivals follow in order. Joining again
/// keeps the same place.
#[utoipa::path(post, path = "/v1/sales/{id}/queue", tag = "browsers",
    params(("id" = SaleId, Path), Whose), request_body = Option<Joining>,
    responses((status = 200, description = "The buyer's place.", body = Place)))]
pub async fn join_queue(
    caller: ShopOrBuyer,
    id: Path<SaleId>,
    Query(whose): Query<Whose>,
    Json(joining): Json<Joining>,
    state: Data<State>,
    redis: Data<WorkerRedis>,
) -> Reply {
    if joining.buyer.as_ref().zip(whose.buyer.as_ref()).is_some_and(|(one, other)| one != other) {
        return Err(Problem::invalid("buyer", "differs between the body and the query"));
    }
    let rooms = &state.crowd.rooms;
    let buyer = caller.buyer(joining.buyer.or(whose.buyer))?;
    let cached = rooms.sales.queued(&id).await?;
    check_token_scope(&caller, &cached)?;

    let number = rooms.draw_number(&cached, &buyer, joining.ticket.as_deref())?;
    let (draw, action) = (cached.draw()?, QueueAction::Join(number));
    let mut place = visit(&state, &redis, &cached, &buyer, action).await?;
    place.ticket = number.map(|_| rooms.signer.ticket(draw, &buyer));
    place.draw = Some(draw.commitment());
    uncached(&place)
}

/// Poll a place in the waiting room
///
/// 404 means that the buyer is not in line: join, with the `ticket` if there is one. A viewer's
/// poll changes nothing, and is shown no pass.
#[utoipa::path(get, path = "/v1/sales/{id}/queue", tag = "browsers",
    params(("id" = SaleId, Path), Whose),
    responses((status = 200, description = "The buyer's place.", body = Place)))]
pub async fn poll_queue(
    caller: ReaderOrBuyer,
    id: Path<SaleId>,
    Query(whose): Query<Whose>,
    state: Data<State>,
    redis: Data<WorkerRedis>,
) -> Reply {
    let buyer = caller.buyer(whose.buyer)?;
    let cached = state.crowd.rooms.sales.queued(&id).await?;
    cached.draw()?;
    let action = if caller.is_viewer() { QueueAction::Look } else { QueueAction::Poll };
    let mut place = visit(&state, &redis, &cached, &buyer, action).await?;
    place.pass.take_if(|_| caller.is_viewer());
    uncached(&place)
}

/// A token that could buy nothing here would only keep a seat from someone who can.
fn check_token_scope<const ALLOWED: u8>(
    caller: &Caller<ALLOWED>,
    cached: &CachedSale,
) -> Result<(), Problem> {
    match caller.token() {
        Some(BuyerToken { skus: Some(skus), .. })
            if !skus.iter().any(|sku| cached.snapshot.has(sku)) =>
        {
            Err(Code::Forbidden.because("This token is for none of this sale's items."))
        }
        _ => Ok(()),
    }
}

async fn visit(
    state: &State,
    redis: &WorkerRedis,
    cached: &Arc<CachedSale>,
    buyer: &Buyer,
    action: QueueAction,
) -> Result<Place<'static>, Problem> {
    if cached.snapshot.sale.state(cached.snapshot.now) == SaleState::Ended {
        return Ok(Place::new(PlaceState::Ended, None, IDLE_RETRY_SECONDS));
    }
    let visit = Visit { buyer: buyer.clone(), action };
    let status = redis.rooms.visit(cached.clone(), visit).await?;
    Place::of(status, cached, buyer, &state.crowd.rooms.signer)
}

impl Place<'_> {
    fn new(state: PlaceState, position: Option<u64>, retry_after_seconds: u8) -> Self {
        let (pass, pass_expires_at, ticket, draw) = (None, None, None, None);
        Self { state, position, retry_after_seconds, pass, pass_expires_at, ticket, draw }
    }

    fn of(
        status: QueueStatus,
        cached: &CachedSale,
        buyer: &Buyer,
        signer: &Signer,
    ) -> Result<Self, Problem> {
        match status {
            QueueStatus::Waiting { position, retry_seconds } => {
                let state =
                    if cached.is_sold_out { PlaceState::SoldOut } else { PlaceState::Waiting };
                Ok(Self::new(state, position, retry_seconds))
            }
            _ if cached.is_sold_out => Ok(Self::new(PlaceState::SoldOut, None, IDLE_RETRY_SECONDS)),
            QueueStatus::Admitted { lapses_at, .. } => Ok(Self {
                pass: Some(signer.pass(&cached.snapshot.sale.id, buyer, lapses_at)),
                pass_expires_at: Some(lapses_at),
                ..Self::new(PlaceState::Admitted, Some(0), ADMITTED_RETRY_SECONDS)
            }),
            QueueStatus::Unknown => Err(Code::NotFound
                .because("This buyer is not in line. Join, with the `ticket` if there is one.")),
            QueueStatus::Full => Err(Code::Overloaded.because("The waiting room is full.")),
        }
    }
}

fn uncached(place: &Place) -> Reply {
    let mut response = reply::ok(place)?;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// Count the waiting rooms
#[utoipa::path(get, path = "/v1/admin/queues", tag = "operations", responses((status = 200,
    description = "The queued sales that have not ended, by id.", body = Page<WaitingRoom>)))]
pub async fn list_queues(_: Inspector, state: Data<State>) -> Reply {
    reply::ok(&Page { data: state.crowd.rooms.list().await?, next: None })
}
