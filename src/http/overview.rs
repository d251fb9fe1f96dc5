//! The figures that the dashboard polls.

use actix_web::web::Data;

use super::{
    State,
    auth::Inspector,
    reply::{self, Reply},
};

/// Summarise the shop
#[utoipa::path(get, path = "/v1/admin/overview", tag = "operations",
    responses((status = 200, description = "The figures.")))]
pub async fn overview(_: Inspector, state: Data<State>) -> Reply {
    reply::ok(&state.store.overview().await?)
}
