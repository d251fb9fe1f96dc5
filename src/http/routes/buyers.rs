//! Buyers' right to be forgotten.

use actix_web::web::Data;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Buyer;
use crate::http::{
    State,
    auth::Admin,
    body::Json,
    reply::{self, Reply},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Erasure {
    buyer: Buyer,
}

#[derive(Serialize, ToSchema)]
struct Erased {
    /// How many orders no longer name the buyer.
    orders: i64,
}

/// Erase a buyer
///
/// Replaces the id, clears keys and metadata, and takes the buyer out of every waiting room. Units
/// and money stay. Refused with `invalid_transition` while the buyer has a hold or a refund due.
#[utoipa::path(post, path = "/v1/admin/buyers/erase", tag = "operations", request_body = Erasure,
    responses((status = 200, description = "Erased.", body = Erased)))]
pub async fn erase_buyer(caller: Admin, Json(erasure): Json<Erasure>, state: Data<State>) -> Reply {
    let Erasure { buyer } = erasure;
    let orders = state.crowd.erase_with(&buyer, caller.store.erase_buyer(&buyer)).await?;
    reply::ok(&Erased { orders })
}
