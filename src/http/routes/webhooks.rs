//! Webhooks that did not get through.

use actix_web::web::Path;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    auth::{Admin, Inspector},
    extract::Query,
    reply::{self, Page, Reply},
};
use crate::{
    domain::{PageSize, Problem},
    postgres::FailedDelivery,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FailureQuery {
    /// Only dead letters or, if false, only those that will be tried again.
    dead: Option<bool>,
    after: Option<i64>,
    limit: Option<PageSize>,
}

/// List webhooks that have failed
#[utoipa::path(get, path = "/v1/admin/webhooks/failed", tag = "webhooks", params(FailureQuery),
    responses((status = 200, description = "Oldest first.", body = Page<FailedDelivery>)))]
pub async fn list_failed_webhooks(caller: Inspector, Query(query): Query<FailureQuery>) -> Reply {
    let after = query.after.unwrap_or(0);
    let failed = async |limit| caller.store.failed_deliveries(query.dead, after, limit).await;
    Page::fetch(query.limit, failed, |delivery| delivery.id).await
}

#[derive(Serialize, ToSchema)]
struct Redelivery {
    queued: i64,
}

/// Send a failed webhook again
#[utoipa::path(post, path = "/v1/admin/webhooks/failed/{id}/redeliver", tag = "webhooks",
    params(("id" = i64, Path)),
    responses((status = 200, description = "It is due now.", body = Redelivery)))]
pub async fn redeliver_webhook(caller: Admin, id: Path<i64>) -> Reply {
    match caller.store.redeliver(Some(*id)).await? {
        0 => Err(Problem::not_found("failed webhook")),
        queued => reply::ok(&Redelivery { queued }),
    }
}

/// Send every failed webhook again
#[utoipa::path(post, path = "/v1/admin/webhooks/redeliver", tag = "webhooks",
    responses((status = 200, description = "They are due now.", body = Redelivery)))]
pub async fn redeliver_webhooks(caller: Admin) -> Reply {
    reply::ok(&Redelivery { queued: caller.store.redeliver(None).await? })
}

#[derive(Serialize, ToSchema)]
struct Discarded {
    discarded: i64,
}

/// Give up on a failed webhook
///
/// It is never sent again. Its event stays in the feed.
#[utoipa::path(post, path = "/v1/admin/webhooks/failed/{id}/discard", tag = "webhooks",
    params(("id" = i64, Path)),
    responses((status = 200, description = "It is gone.", body = Discarded)))]
pub async fn discard_webhook(caller: Admin, id: Path<i64>) -> Reply {
    match caller.store.discard(Some(*id)).await? {
        0 => Err(Problem::not_found("failed webhook")),
        discarded => reply::ok(&Discarded { discarded }),
    }
}

/// Give up on every dead letter
///
/// Webhooks that have a next attempt stay.
#[utoipa::path(post, path = "/v1/admin/webhooks/discard", tag = "webhooks",
    responses((status = 200, description = "They are gone.", body = Discarded)))]
pub async fn discard_dead_letters(caller: Admin) -> Reply {
    reply::ok(&Discarded { discarded: caller.store.discard(None).await? })
}
