//! The dashboard's files, compiled into the binary.

use std::{borrow::Cow, collections::BTreeMap, sync::LazyLock};

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    http::header::{self, ETag, EntityTag, IfNoneMatch},
    middleware::DefaultHeaders,
    web::{self, Path, ServiceConfig},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use iso_currency::Currency;
use rust_embed::Embed;
use sha2::{Digest, Sha256};

use crate::domain::Problem;
use crate::http::{endpoint::reading, reply::Reply};

/// Only our own files run, and no script may turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Embed)]
#[folder = "dashboard/"]
struct Files;

pub fn mount(config: &mut ServiceConfig) {
    let headers = DefaultHeaders::new()
        .add((header::CONTENT_SECURITY_POLICY, POLICY))
        .add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .add((header::REFERRER_POLICY, "no-referrer"))
        // Revalidated on every load, so that an upgrade never leaves old and new modules mixed.
        .add((header::CACHE_CONTROL, "no-cache"));
    let shell = async |request| file(&request, "index.html");
    let asset = async |request, name: Path<String>| file(&request, &name);
    config.service(
        web::scope("/admin")
            .wrap(headers)
            .route("", reading().to(shell))
            .route("/", reading().to(shell))
            .route("/currencies.json", reading().to(currencies))
            .route("/{name:.+}", reading().to(asset)),
    );
}

fn file(request: &HttpRequest, name: &str) -> Reply {
    let file = Files::get(name).ok_or_else(|| Problem::not_found("file"))?;
    Ok(revalidated(request, file.metadata.mimetype(), file.data))
}

/// Each currency's ISO 4217 exponent. Browsers have their own table, which differs for some.
async fn currencies(request: HttpRequest) -> HttpResponse {
    static TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        // The crate can look a code up but not list them, so every code is tried, once.
        let letters = || 'A'..='Z';
        let exponents: BTreeMap<_, _> = letters()
            .flat_map(|a| letters().flat_map(move |b| letters().map(move |c| [a, b, c])))
            .filter_map(|code| Currency::from_code(&String::from_iter(code)))
            .map(|currency| (currency.code(), currency.exponent().unwrap_or(0)))
            .collect();
        serde_json::to_vec(&exponents).expect("the keys are strings")
    });
    revalidated(&request, "application/json", Cow::Borrowed(&TABLE))
}

fn revalidated(request: &HttpRequest, media_type: &str, body: Cow<'static, [u8]>) -> HttpResponse {
    let tag = EntityTag::new_strong(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&body)));
    match request.get_header() {
        Some(IfNoneMatch::Items(known)) if known.iter().any(|known| known.weak_eq(&tag)) => {
            HttpResponse::NotModified().insert_header(ETag(tag)).finish()
        }
        _ => HttpResponse::Ok()
            .insert_header(ETag(tag))
            .content_type(format!("{media_type}; charset=utf-8"))
            .body(body),
    }
}
