//! Responses: JSON, pages and problems.

use actix_web::{
    HttpResponse, ResponseError,
    http::{
        StatusCode,
        header::{self, HeaderName, HeaderValue},
    },
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::{Code, Outcome, PageSize, Problem};

pub type Reply = Result<HttpResponse, Problem>;

pub fn ok(value: &impl Serialize) -> Reply {
    Ok(json(StatusCode::OK, "application/json", value))
}

pub fn created(value: &impl Serialize) -> Reply {
    Ok(json(StatusCode::CREATED, "application/json", value))
}

/// The order or item that a command left, marked if the command was a repeat.
pub fn outcome(status: StatusCode, outcome: &Outcome) -> Reply {
    let (mut response, replayed) = match outcome {
        Outcome::Order { order, replayed } => (json(status, "application/json", order), replayed),
        Outcome::Item { item, replayed } => (json(status, "application/json", item), replayed),
    };
    if *replayed {
        set(&mut response, HeaderName::from_static("idempotent-replayed"), "true");
    }
    Ok(response)
}

fn json(status: StatusCode, content_type: &'static str, value: &impl Serialize) -> HttpResponse {
    let mut body = Vec::with_capacity(512);
    serde_json::to_writer(&mut body, value).expect("responses have only string keys");
    let mut response = HttpResponse::with_body(status, actix_web::body::BoxBody::new(body));
    set(&mut response, header::CONTENT_TYPE, content_type);
    response
}

fn set(response: &mut HttpResponse, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = json(self.status_code(), "application/problem+json", self);
        if matches!(self.status, 429 | 503) {
            set(&mut response, header::RETRY_AFTER, "1");
        } else if self.code == Code::Unauthorized {
            set(&mut response, header::WWW_AUTHENTICATE, "Bearer");
        }
        response
    }
}

#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Send it as `after` for the next page. Null on the last one.
    pub next: Option<String>,
}

impl<T: Serialize> Page<T> {
    /// Fetches one row more than `limit`, to learn whether there is another page.
    pub async fn fetch<C: ToString>(
        limit: Option<PageSize>,
        rows: impl AsyncFnOnce(i64) -> crate::postgres::Result<Vec<T>>,
        cursor: impl FnOnce(&T) -> C,
    ) -> Reply {
        let limit = limit.unwrap_or_default().get();
        let mut data = rows(limit + 1).await?;
        let more = data.len() > limit as usize;
        data.truncate(limit as usize);
        let next = data.last().filter(|_| more).map(|last| cursor(last).to_string());
        ok(&Self { data, next })
    }
}
