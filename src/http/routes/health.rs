//! Whether the service, and its books, are sound.

use actix_web::{HttpResponse, web::Data};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::{Code, Finding, SaleId};
use crate::http::{
    State,
    auth::{Inspector, Scraper},
    extract::Query,
    reply::{self, Reply},
};

#[derive(Serialize, ToSchema)]
struct Health {
    ok: bool,
}

/// Is the process alive?
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()),
    responses((status = 200, description = "It is.", body = Health)))]
pub async fn liveness(state: Data<State>) -> Reply {
    if !state.engine.is_running() {
        return Err(Code::Unavailable.because("The actors have stopped. Restart this replica."));
    }
    reply::ok(&Health { ok: true })
}

/// Can it take orders?
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()),
    responses((status = 200, description = "It can.", body = Health)))]
pub async fn readiness(state: Data<State>) -> Reply {
    if state.is_stopping() {
        return Err(Code::Unavailable.because("This replica is stopping."));
    }
    // One at a time: anyone may call this, and orders share its connections.
    let _turn = state.pings.acquire().await;
    state.shop_store.check_ready().await?;
    liveness(state.clone()).await
}

/// Prometheus metrics of this replica
#[utoipa::path(get, path = "/metrics", tag = "operations", responses((status = 200,
    description = "In OpenMetrics text.", content_type = "application/openmetrics-text")))]
pub async fn metrics(_: Scraper, state: Data<State>) -> Reply {
    let (orders, changes) = state.engine.queue_depths();
    state.metrics.waiting_orders.set(orders as i64);
    state.metrics.waiting_changes.set(changes as i64);
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(state.metrics.encode()))
}

#[derive(Serialize, ToSchema)]
struct Audit {
    ok: bool,
    /// The first thousand.
    findings: Vec<Finding>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// Reads and checks only this test sale.
    test_sale: Option<SaleId>,
}

/// Audit the counts
///
/// Recomputes every item's and sale's counts from the orders and from the journal. It may be run
/// during a sale.
#[utoipa::path(get, path = "/v1/admin/audit", tag = "operations", params(AuditQuery),
    responses((status = 200, description = "What disagrees.", body = Audit)))]
pub async fn audit(caller: Inspector, Query(query): Query<AuditQuery>) -> Reply {
    let findings = match &query.test_sale {
        None => caller.store.audit().await?,
        Some(sale) => caller.store.audit_test_sale(sale).await?,
    };
    reply::ok(&Audit { ok: findings.is_empty(), findings })
}
