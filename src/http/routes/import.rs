//! Many items at once.

use actix_web::web::{self, Data};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::domain::{Code, Import, ImportReport, Problem};
use crate::http::{
    State,
    auth::Admin,
    body::{self, Body},
    extract::IdempotencyKey,
    reply::{self, Reply},
};

const MAX_BYTES: usize = 48 << 20;

/// One at a time, since an import takes many times its own size in memory.
static TURN: Semaphore = Semaphore::const_new(1);

/// Create and update many items
///
/// All or nothing: look at `applied`. The body may be up to 48 MiB.
#[utoipa::path(post, path = "/v1/admin/import", tag = "items", params(IdempotencyKey),
    request_body = Import,
    responses((status = 200, description = "What was done, or why not.", body = ImportReport)))]
pub async fn import_items(
    _: Admin,
    IdempotencyKey(key): IdempotencyKey,
    mut body: Body<MAX_BYTES>,
    state: Data<State>,
) -> Reply {
    let turn = tokio::time::timeout(state.deadline, TURN.acquire()).await;
    let _turn = turn.map_err(|_| Problem::overloaded())?;
    let json = std::mem::take(&mut body.bytes);
    let parsed = web::block(move || (body::parse::<Import>(&json), Sha256::digest(&json))).await;
    let (import, digest) = parsed.map_err(|error| Code::Internal.because(error.to_string()))?;
    reply::ok(&state.store.import(&import?, &key, &digest).await?)
}
