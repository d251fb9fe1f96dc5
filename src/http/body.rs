//! Request bodies: bounded in size and total memory, and parsed with errors that name a field.

use std::{cell::LazyCell, fmt::Display, sync::Arc};

use actix_web::{
    FromRequest, HttpRequest,
    dev::Payload,
    http::{Method, header},
    web::BytesMut,
};
use futures_util::{StreamExt, future::LocalBoxFuture};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::auth::tokens::{self, ADMIN, SHOP};
use crate::domain::{Code, Problem};

/// Room for the largest order, with every character escaped.
const USUAL_LIMIT: usize = 256 << 10;
/// The same for a buyer, whose order has no metadata, and whose browser escapes little.
const BUYER_LIMIT: usize = 64 << 10;
/// Bodies up to this size are bounded by the cap on connections, and are never turned away.
const SMALL: usize = 8 << 10;

/// The bytes of large bodies that may be in memory at once. Each role has its own, so that bodies
/// that stall turn away no other role's.
#[derive(Clone)]
pub struct BodyBudgets {
    admin: Arc<Semaphore>,
    shop: Arc<Semaphore>,
    buyers: Arc<Semaphore>,
}

impl Default for BodyBudgets {
    fn default() -> Self {
        let mebibytes = |count: usize| Arc::new(Semaphore::new(count << 20));
        Self { admin: mebibytes(64), shop: mebibytes(64), buyers: mebibytes(16) }
    }
}

/// The caller's budget, and the size that its body may have on a route that takes `limit`.
fn allowance(request: &HttpRequest, limit: usize) -> (&Arc<Semaphore>, usize) {
    let budgets = request.app_data::<BodyBudgets>().expect("every app is given the budgets");
    match tokens::identify(request) {
        Ok((ADMIN, _)) => (&budgets.admin, limit),
        Ok((SHOP, _)) => (&budgets.shop, limit),
        _ => (&budgets.buyers, limit.min(BUYER_LIMIT)),
    }
}

/// A whole body of at most `LIMIT` bytes.
pub struct Body<const LIMIT: usize> {
    pub bytes: BytesMut,
    memory: Option<OwnedSemaphorePermit>,
}

impl<const LIMIT: usize> Body<LIMIT> {
    async fn read(request: HttpRequest, mut payload: Payload) -> Result<Self, Problem> {
        // Worked out only for a large body, since it takes reading the token again.
        let allowed = LazyCell::new(|| allowance(&request, LIMIT));
        let check_size = |size: usize| match size > SMALL && size > allowed.1 {
            true => {
                Err(Code::TooLarge.because(format!("The body may be {} bytes at most.", allowed.1)))
            }
            false => Ok(size),
        };
        let length = request.headers().get(header::CONTENT_LENGTH);
        check_size(length.and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0))?;
        let mut body = Self { bytes: BytesMut::new(), memory: None };
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(|error| malformed(format!("it broke off: {error}")))?;
            if check_size(body.bytes.len() + chunk.len())? > SMALL {
                body.reserve(allowed.0, chunk.len())?;
            }
            body.bytes.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn reserve(&mut self, budget: &Arc<Semaphore>, bytes: usize) -> Result<(), Problem> {
        let permit = budget.clone().try_acquire_many_owned(bytes as u32);
        let permit = permit.map_err(|_| Problem::overloaded())?;
        match &mut self.memory {
            Some(memory) => memory.merge(permit),
            None => self.memory = Some(permit),
        }
        Ok(())
    }
}

impl<const LIMIT: usize> FromRequest for Body<LIMIT> {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        Box::pin(Self::read(request.clone(), payload.take()))
    }
}

pub struct Json<T>(pub T);

impl<T: DeserializeOwned + 'static> FromRequest for Json<T> {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let body = Body::<USUAL_LIMIT>::read(request.clone(), payload.take());
        let is_patch = request.method() == Method::PATCH;
        Box::pin(async move {
            match body.await? {
                // Answering 200 would tell someone who lost `{"paused": true}` that it worked.
                body if is_patch && body.bytes.trim_ascii().is_empty() => {
                    Err(malformed("it is empty"))
                }
                body => parse(&body.bytes).map(Json),
            }
        })
    }
}

/// Reads a JSON object. No body at all will do where every field is optional.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Problem> {
    let text = str::from_utf8(json).map_err(malformed)?;
    let text = text.trim_start_matches('\u{feff}').trim_ascii_start();
    if text.is_empty() {
        return serde_json::from_str("{}").map_err(|_| malformed("it is empty"));
    }
    if !text.starts_with('{') {
        return Err(malformed("it does not begin with {"));
    }
    serde_json::from_str(text).map_err(|error| explain::<T>(text, &error))
}

/// Tracking the path costs time, so it is done only on a further pass over what failed.
fn explain<'a, T: Deserialize<'a>>(text: &'a str, error: &serde_json::Error) -> Problem {
    if let Err(syntax) = serde_json::from_str::<IgnoredAny>(text) {
        return malformed(syntax);
    }
    let mut input = serde_json::Deserializer::from_str(text);
    let Err(located) = serde_path_to_error::deserialize::<_, T>(&mut input) else {
        return malformed(error);
    };
    let (message, place) =
        (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    invalid_field(located.path(), message.trim_end_matches(&place))
}

/// serde reports a missing or repeated field at its parent, and names it only in the message.
pub fn invalid_field(path: &serde_path_to_error::Path, message: &str) -> Problem {
    // An unknown field's name may be as long as the body.
    let message = &format!("{message:.500}");
    let (is_top, path) = (path.iter().next().is_none(), format!("{:.200}", path.to_string()));
    let named = [("missing field `", "is required"), ("duplicate field `", "is given twice")]
        .into_iter()
        .find_map(|(start, fault)| Some((message.strip_prefix(start)?.strip_suffix('`')?, fault)));
    match named {
        Some((field, fault)) if is_top => Problem::invalid(field, fault),
        Some((field, fault)) => Problem::invalid(format!("{path}.{field}"), fault),
        None => Problem::invalid(path, message),
    }
}

fn malformed(cause: impl Display) -> Problem {
    Code::MalformedRequest.because(format!("The body must be a JSON object, but: {cause}."))
}
