//! A reverse proxy in front of a replica, which loses or holds back what a test tells it to.

use std::{net::TcpListener, sync::Mutex};

use actix_web::{
    App, HttpRequest, HttpResponse, HttpServer,
    dev::ServerHandle,
    http::{Method, StatusCode},
    web::{self, Bytes, Data},
};
use tokio::sync::{RwLock, RwLockWriteGuard};

/// What befalls a request that changes something. Reads are passed on.
#[derive(Clone, Copy)]
pub enum Loss {
    /// The replica never gets it, and the browser gets 502.
    Request,
    /// The replica carries it out, and the browser gets 504.
    Answer,
    /// The replica carries it out, and the browser gets the first half of its answer.
    HalfTheAnswer,
}

struct Shared {
    replica: String,
    losses: Mutex<Vec<Loss>>,
    barrier: RwLock<()>,
}

pub struct Gateway {
    pub url: String,
    shared: Data<Shared>,
    server: ServerHandle,
}

impl Gateway {
    pub fn before(replica: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (losses, barrier) = Default::default();
        let shared = Data::new(Shared { replica: replica.into(), losses, barrier });
        let for_worker = shared.clone();
        let app = move || {
            let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
            App::new().app_data(for_worker.clone()).app_data(client).default_service(web::to(relay))
        };
        let running =
            HttpServer::new(app).workers(1).disable_signals().listen(listener).unwrap().run();
        let server = running.handle();
        tokio::spawn(running);
        Self { url, shared, server }
    }

    /// The next `times` changes meet this fate.
    pub fn lose(&self, loss: Loss, times: usize) {
        *self.shared.losses.lock().unwrap() = vec![loss; times];
    }

    /// Every request waits until the result is dropped.
    pub async fn stall(&self) -> RwLockWriteGuard<'_, ()> {
        self.shared.barrier.write().await
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        drop(self.server.stop(false));
    }
}

async fn relay(request: HttpRequest, body: Bytes, shared: Data<Shared>) -> HttpResponse {
    drop(shared.barrier.read().await);
    let is_change = request.method() != Method::GET;
    let loss = if is_change { shared.losses.lock().unwrap().pop() } else { None };
    if let Some(Loss::Request) = loss {
        return HttpResponse::BadGateway().finish();
    }
    let client: &reqwest::Client = request.app_data().unwrap();
    let method = request.method().as_str().parse().unwrap();
    let mut onward = client.request(method, format!("{}{}", shared.replica, request.uri()));
    for (name, value) in request.headers() {
        onward = onward.header(name.as_str(), value.as_bytes());
    }
    let Ok(answer) = onward.body(body).send().await else {
        return HttpResponse::BadGateway().finish();
    };
    let mut response = HttpResponse::build(StatusCode::from_u16(answer.status().as_u16()).unwrap());
    for (name, value) in answer.headers() {
        response.append_header((name.as_str(), value.as_bytes()));
    }
    let body = answer.bytes().await.unwrap_or_default();
    match loss {
        Some(Loss::Answer) => HttpResponse::GatewayTimeout().finish(),
        Some(Loss::HalfTheAnswer) => response.body(body.slice(..body.len() / 2)),
        _ => response.body(body),
    }
}
