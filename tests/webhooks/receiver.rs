//! A webhook receiver that keeps what it is sent.

use std::sync::{Arc, Mutex};

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, dev::ServerHandle, web};
use reqwest::header::{HeaderMap, HeaderName};

use crate::harness::eventually;

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: ServerHandle,
}

struct State {
    status: u16,
    received: Vec<(HeaderMap, Vec<u8>)>,
}

async fn keep(
    request: HttpRequest,
    body: web::Bytes,
    state: web::Data<Mutex<State>>,
) -> HttpResponse {
    let headers = request.headers().iter().map(|(name, value)| {
        (HeaderName::try_from(name.as_str()).unwrap(), value.as_bytes().try_into().unwrap())
    });
    let mut state = state.lock().unwrap();
    state.received.push((headers.collect(), body.into()));
    HttpResponse::build(state.status.try_into().unwrap())
        .insert_header(("location", "/moved"))
        .finish()
}

impl Receiver {
    pub fn answering(status: u16) -> Self {
        let state = Arc::new(Mutex::new(State { status, received: Vec::new() }));
        let shared = web::Data::from(state.clone());
        let app = move || App::new().app_data(shared.clone()).default_service(web::to(keep));
        let server = HttpServer::new(app).workers(1).disable_signals().bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook", server.addrs()[0]);
        let server = server.run();
        let handle = server.handle();
        tokio::spawn(server);
        Self { url, state, server: handle }
    }

    pub fn answer(&self, status: u16) {
        self.state.lock().unwrap().status = status;
    }

    /// All that has arrived, once there are at least `count`.
    pub async fn wait_for(&self, count: usize) -> Vec<(HeaderMap, Vec<u8>)> {
        eventually("webhooks", async || {
            let received = &self.state.lock().unwrap().received;
            (received.len() >= count).then(|| received.clone())
        })
        .await
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        drop(self.server.stop(false));
    }
}
