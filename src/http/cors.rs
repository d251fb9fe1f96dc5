//! CORS for the listed origins. It is a last touch to a response, where a middleware would cost
//! every order an allocation, and so it reaches errors and unknown paths too.

use std::str::FromStr;

use actix_web::{
    HttpResponse,
    dev::ServiceResponse,
    http::{
        Method,
        header::{self, HeaderValue},
    },
};
use url::Url;

#[derive(Debug, Clone)]
pub struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = &'static str;

    /// Puts it as a browser would send it.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let origin = |url: Url| {
            let origin = url.origin().ascii_serialization();
            let is_bare = url.as_str().strip_suffix('/') == Some(&origin) && !origin.contains('*');
            origin.try_into().ok().filter(|_| is_bare).map(Self)
        };
        (text.parse().ok().and_then(origin))
            .ok_or("must be an origin with no path or wildcard, such as https://shop.example.com")
    }
}

pub fn apply(origins: &[Origin], response: &mut ServiceResponse) {
    if origins.is_empty() {
        return;
    }
    let request = response.request();
    let sent = request.headers().get(header::ORIGIN);
    let allowed = sent.and_then(|sent| origins.iter().find(|origin| origin.0 == sent));
    if allowed.is_some()
        && request.method() == Method::OPTIONS
        && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
    {
        *response.response_mut() = preflight();
    }
    let headers = response.headers_mut();
    // A cache must not hand an answer without these headers to a page that needs them.
    if allowed.is_some() || headers.contains_key(header::CACHE_CONTROL) {
        headers.append(header::VARY, HeaderValue::from_static("Origin"));
    }
    if let Some(Origin(origin)) = allowed {
        let exposed = HeaderValue::from_static("Retry-After, Idempotent-Replayed, Date, Age");
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    }
}

fn preflight() -> HttpResponse {
    HttpResponse::NoContent()
        .insert_header((header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PATCH, DELETE"))
        .insert_header((
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "Authorization, Content-Type, Idempotency-Key",
        ))
        .insert_header((header::ACCESS_CONTROL_MAX_AGE, "7200"))
        .finish()
}
