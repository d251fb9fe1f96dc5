//! The shop's backend. It signs buyers in and takes their money. The waiting, the polling and the
//! ordering go from the browser straight to Stockade.

use std::{net::TcpListener, time::Duration};

use actix_web::{
    App, HttpRequest, HttpResponse, HttpServer,
    dev::Server,
    error::{ErrorForbidden, ErrorInternalServerError, ErrorServiceUnavailable},
    http::{StatusCode, header},
    web::{self, Data, Json},
};
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jsonwebtoken::{EncodingKey, Header};
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

const TOKEN_SECONDS: i64 = 3600;

#[derive(clap::Args)]
pub struct Settings {
    #[arg(long, env = "STOCKADE_URL", default_value = "http://127.0.0.1:8080")]
    pub url: String,
    /// Only to set the sale up. A real shop's backend does without it
    #[arg(long, env = "STOCKADE_ADMIN_TOKEN", hide_env_values = true)]
    pub admin_token: String,
    #[arg(long, env = "STOCKADE_SHOP_TOKEN", hide_env_values = true)]
    pub shop_token: String,
    #[arg(long, env = "STOCKADE_BUYER_SECRET", hide_env_values = true)]
    pub buyer_secret: String,
    /// Units for sale
    #[arg(long, default_value_t = 2)]
    pub units: u32,
    /// Seconds until the sale starts
    #[arg(long, default_value_t = 20)]
    pub starts_in: u32,
}

pub struct Shop {
    pub sale: String,
    settings: Settings,
    http: reqwest::Client,
}

impl Shop {
    /// Creates a test sale, which stays out of Stockade's lists and feeds, with one item.
    pub async fn open(settings: Settings) -> Result<Self> {
        let http =
            reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(15)).build()?;
        let id = format!("example-{:08x}", rand::random::<u32>());
        let starts_at = Timestamp::now() + Duration::from_secs(settings.starts_in.into());
        let sale = json!({
            "id": id, "name": "The midnight drop", "starts_at": starts_at, "per_buyer_limit": 1,
            "hold_seconds": 120, "public": true, "admission": "queue", "test": true,
        });
        let item = json!({
            "sku": format!("{id}-runner"), "name": "Runner, first edition", "sale": id,
            "quantity": settings.units, "price": {"amount": 12990, "currency": "USD"},
        });
        for (path, body) in [("sales", sale), ("items", item)] {
            let request = http.post(format!("{}/v1/admin/{path}", settings.url)).json(&body);
            let (status, answer) = (call(request.bearer_auth(&settings.admin_token)).await)
                .with_context(|| format!("is Stockade running at {}?", settings.url))?;
            ensure!(status.is_success(), "Stockade refused the sale: {}", answer["detail"]);
        }
        Ok(Self { sale: id, settings, http })
    }

    pub fn serve(self, listener: TcpListener) -> std::io::Result<Server> {
        let shop = Data::new(self);
        let file = |kind: &'static str, text: &'static str| {
            web::get().to(move || async move { HttpResponse::Ok().content_type(kind).body(text) })
        };
        let app = move || {
            App::new()
                .app_data(shop.clone())
                .route("/", file("text/html", include_str!("page/index.html")))
                .route("/shop.css", file("text/css", include_str!("page/shop.css")))
                .route("/shop.js", file("text/javascript", include_str!("page/shop.js")))
                .route("/session", web::post().to(sign_in))
                .route("/pay", web::post().to(pay))
        };
        Ok(HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run())
    }
}

async fn call(request: RequestBuilder) -> Result<(StatusCode, Value)> {
    let response = request.send().await?;
    Ok((StatusCode::from_u16(response.status().as_u16())?, response.json().await?))
}

/// Here every new browser is a new buyer. A real shop checks a login first: a draw is only as fair
/// as accounts are hard to come by.
fn signed_in(request: &HttpRequest) -> Option<&str> {
    let cookies = request.headers().get(header::COOKIE)?.to_str().ok()?;
    cookies.split("; ").find_map(|cookie| cookie.strip_prefix("buyer="))
}

async fn sign_in(request: HttpRequest, shop: Data<Shop>) -> actix_web::Result<HttpResponse> {
    let newcomer = || format!("{:032x}", rand::random::<u128>());
    let buyer = signed_in(&request).map_or_else(newcomer, str::to_owned);
    let claims = json!({"sub": buyer, "exp": Timestamp::now().as_second() + TOKEN_SECONDS});
    let token = EncodingKey::from_secret(shop.settings.buyer_secret.as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::default(), &claims, &key))
        .map_err(ErrorInternalServerError)?;
    Ok(HttpResponse::Ok()
        .insert_header((header::SET_COOKIE, format!("buyer={buyer}; HttpOnly; SameSite=Strict")))
        .json(json!({"stockade": shop.settings.url, "sale": shop.sale, "token": token})))
}

#[derive(Deserialize)]
struct Paying {
    order: String,
}

/// Stands for a payment provider and its callback at once; docs/payments.md has the real thing.
/// It is safe to repeat, because the same payment always has the same reference.
async fn pay(
    request: HttpRequest,
    Json(Paying { order: id }): Json<Paying>,
    shop: Data<Shop>,
) -> actix_web::Result<HttpResponse> {
    let not_yours = || ErrorForbidden("This is not your order.");
    if !id.chars().all(|letter| letter.is_ascii_alphanumeric()) {
        return Err(not_yours());
    }
    let url = format!("{}/v1/orders/{id}", shop.settings.url);
    let as_shop = async |request: RequestBuilder| {
        call(request.bearer_auth(&shop.settings.shop_token)).await.map_err(ErrorServiceUnavailable)
    };
    let (status, order) = as_shop(shop.http.get(&url)).await?;
    if status.is_server_error() {
        return Err(ErrorServiceUnavailable("Stockade is not answering."));
    }
    if signed_in(&request).is_none_or(|buyer| order["buyer"] != buyer) {
        return Err(not_yours());
    }
    let payment = json!({"payment_reference": format!("pretend-{id}"), "amount": order["total"]});
    let (status, answer) = as_shop(shop.http.post(format!("{url}/confirm")).json(&payment)).await?;
    Ok(HttpResponse::build(status).json(answer))
}
