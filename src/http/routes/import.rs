//! Many items at once.

use actix_web::{HttpResponse, web::Data};
use sha2::{Digest, Sha256};
use tokio::{
    runtime::Handle,
    sync::{Semaphore, oneshot},
};

use crate::domain::{Import, ImportReport, Key, Problem};
use crate::http::{
    State,
    auth::Admin,
    body::{self, Body},
    extract::IdempotencyKey,
    reply::Reply,
};
use crate::postgres::Store;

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
    admin: Admin,
    IdempotencyKey(key): IdempotencyKey,
    body: Body<MAX_BYTES>,
    state: Data<State>,
) -> Reply {
    let turn = tokio::time::timeout(state.deadline, TURN.acquire()).await;
    let turn = turn.map_err(|_| Problem::overloaded())?;
    let (runtime, (done, report)) = (Handle::current(), oneshot::channel());
    // A large import computes for a second or so, which no other request should wait for. The
    // allocator would keep its memory, hundreds of megabytes, until it was next that busy.
    std::thread::spawn(move || {
        drop(done.send(runtime.block_on(import(&admin.store, &key, body))));
        mimalloc::collect(true);
        drop(turn);
    });
    let report = report.await.map_err(|_| Problem::outcome_unknown())??;
    Ok(HttpResponse::Ok().content_type("application/json").body(report))
}

/// Returns the report as JSON.
async fn import(store: &Store, key: &Key, body: Body<MAX_BYTES>) -> Result<Vec<u8>, Problem> {
    let (import, digest) = (body::parse::<Import>(&body.bytes)?, Sha256::digest(&body.bytes));
    drop(body);
    let report = store.import(&import, key, &digest).await?;
    Ok(serde_json::to_vec(&report).expect("responses have only string keys"))
}
