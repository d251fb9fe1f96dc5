//! Sales.

use actix_web::{
    HttpResponse,
    web::{Data, Path},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::{
    self, Admission, NewSale, PageSize, Problem, SaleId, SalePatch, SaleState, Time,
};
use crate::http::{
    State,
    auth::{Admin, Reader},
    body::Json,
    extract::Query,
    reply::{self, Page, Reply},
};

#[derive(Serialize, ToSchema)]
struct Sale {
    #[serde(flatten)]
    sale: domain::Sale,
    state: SaleState,
    /// The database's clock, which decides.
    server_time: Time,
}

impl From<(domain::Sale, Time)> for Sale {
    fn from((sale, now): (domain::Sale, Time)) -> Self {
        Self { state: sale.state(now), sale, server_time: now }
    }
}

fn check_admission(state: &State, admission: Option<Admission>) -> Result<(), Problem> {
    if admission == Some(Admission::Queue) && !state.crowd.rooms.has_redis() {
        return Err(Problem::invalid("admission", "`queue` needs Redis, and REDIS_URL is not set"));
    }
    Ok(())
}

/// Create a sale
#[utoipa::path(post, path = "/v1/admin/sales", tag = "sales", request_body = NewSale,
    responses((status = 201, description = "The sale.", body = Sale)))]
pub async fn create_sale(caller: Admin, Json(sale): Json<NewSale>, state: Data<State>) -> Reply {
    check_admission(&state, Some(sale.admission))?;
    let created = Sale::from(caller.store.create_sale(sale).await?);
    state.crowd.rooms.sales.forget(&created.sale.id);
    reply::created(&created)
}

/// Change or pause a sale
///
/// No order is decided on the old settings once this has answered.
#[utoipa::path(patch, path = "/v1/admin/sales/{id}", tag = "sales", params(("id" = SaleId, Path)),
    request_body = SalePatch, responses((status = 200, description = "The sale.", body = Sale)))]
pub async fn edit_sale(
    caller: Admin,
    id: Path<SaleId>,
    Json(patch): Json<SalePatch>,
    state: Data<State>,
) -> Reply {
    check_admission(&state, patch.admission)?;
    let edited = caller.store.edit_sale(&id, &patch).await?;
    state.crowd.rooms.sales.forget(&id);
    reply::ok(&Sale::from(edited))
}

/// Delete a test sale, with its items and orders
#[utoipa::path(delete, path = "/v1/admin/sales/{id}", tag = "sales", params(("id" = SaleId, Path)),
    responses((status = 204, description = "It is gone.")))]
pub async fn delete_sale(caller: Admin, id: Path<SaleId>, state: Data<State>) -> Reply {
    state.crowd.rooms.delete_with(&id, caller.store.delete_test_sale(&id)).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Read a sale
#[utoipa::path(get, path = "/v1/sales/{id}", tag = "sales", params(("id" = SaleId, Path)),
    responses((status = 200, description = "The sale.", body = Sale)))]
pub async fn get_sale(caller: Reader, id: Path<SaleId>) -> Reply {
    reply::ok(&Sale::from(caller.store.sale(&id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SaleQuery {
    /// Includes test sales.
    test: Option<bool>,
    after: Option<SaleId>,
    limit: Option<PageSize>,
}

/// List sales
#[utoipa::path(get, path = "/v1/sales", tag = "sales", params(SaleQuery),
    responses((status = 200, description = "In id order.", body = Page<Sale>)))]
pub async fn list_sales(caller: Reader, Query(query): Query<SaleQuery>) -> Reply {
    let sales = async |limit| {
        let sales =
            caller.store.sales(query.test == Some(true), query.after.as_ref(), limit).await?;
        Ok(sales.into_iter().map(Sale::from).collect())
    };
    Page::fetch(query.limit, sales, |view: &Sale| view.sale.id.clone()).await
}
