//! The HTTP interface: the server, and what all of its `routes` share.

mod address;
mod auth;
mod body;
mod cors;
mod crowd;
mod document;
mod endpoint;
mod extract;
mod reply;
mod routes;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use actix_web::{
    App, HttpServer,
    dev::{Server, Service, ServiceResponse},
    http::ConnectionType,
    web::{Data, PathConfig},
};
use futures_util::{
    TryFutureExt,
    future::{Either, ok},
};
use tokio::sync::{Semaphore, watch};

pub use crowd::Crowd;
pub use document::openapi;

use cors::Cors;

use crate::{
    actors::{CommandSender, Engine},
    domain::Problem,
    metrics::Metrics,
    postgres::Store,
    settings::{Origin, Settings},
};

/// How long a body may take to arrive, and then a request to be answered.
pub const DEADLINE: Duration = Duration::from_secs(10);

/// What the handlers of all workers share.
pub struct State {
    store: Store,
    engine: Engine,
    crowd: Arc<Crowd>,
    metrics: Arc<Metrics>,
    tokens: auth::Tokens,
    origins: Vec<Origin>,
    webhook_endpoints: Vec<String>,
    stopping: watch::Receiver<bool>,
    /// Bytes of large bodies that may be in memory at once.
    body_bytes: Arc<Semaphore>,
    long_polls: Semaphore,
    audits: Semaphore,
    pings: Semaphore,
}

impl State {
    pub fn new(
        settings: &Settings,
        store: Store,
        engine: Engine,
        crowd: Crowd,
        metrics: Arc<Metrics>,
        stopping: watch::Receiver<bool>,
    ) -> Self {
        Self {
            store,
            engine,
            crowd: Arc::new(crowd),
            metrics,
            tokens: auth::Tokens::new(settings),
            origins: settings.browsers.origins.0.clone(),
            webhook_endpoints: settings.webhooks.endpoint_names(),
            stopping,
            body_bytes: Arc::new(Semaphore::new(64 << 20)),
            long_polls: Semaphore::new(256),
            audits: Semaphore::new(1),
            pings: Semaphore::new(1),
        }
    }

    fn of(request: &actix_web::HttpRequest) -> &Self {
        request.app_data::<Data<Self>>().expect("every app is given the state")
    }

    fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    /// The last look at every response.
    fn finish(&self, cors: Option<Cors>, mut response: ServiceResponse) -> ServiceResponse {
        if let Some(cors) = cors {
            cors.apply(response.response_mut());
        }
        let problem = response.response().error().and_then(|error| error.as_error::<Problem>());
        self.metrics.requests.count(problem.map(|problem| problem.code));
        if self.is_stopping() {
            response.response_mut().head_mut().set_connection_type(ConnectionType::Close);
        }
        response
    }
}

/// One for each core but the actors', unless `configured`.
pub fn workers(configured: u8) -> usize {
    match configured {
        0 => std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1)),
        workers => workers.into(),
    }
}

pub fn listen(settings: &Settings, state: State) -> io::Result<(Server, SocketAddr)> {
    let state = Data::new(state);
    let app = move || {
        let observer = std::rc::Rc::new(state.clone());
        App::new()
            .app_data(state.clone())
            .app_data(Data::new(CommandSender::new(state.engine.clone())))
            .app_data(Data::new(crowd::WorkerRedis::new(&state.crowd)))
            .app_data(PathConfig::default().error_handler(extract::bad_path))
            .configure(|config| routes::mount(config, &state))
            .wrap_fn(move |request, routes| {
                let state = observer.clone();
                let cors = Cors::of(&state.origins, request.request());
                let response = match routes::public::shortcut(request.request(), &state) {
                    Some(response) => Either::Left(ok(request.into_response(response))),
                    None => Either::Right(routes.call(request)),
                };
                response.map_ok(move |response| state.finish(cors, response))
            })
    };
    let workers = workers(settings.server.workers);
    let server = HttpServer::new(app)
        .workers(workers)
        .max_connections(settings.server.max_connections.get().div_ceil(workers))
        .backlog(16_384)
        // Longer than load balancers keep idle connections, so that they are the ones to close.
        .keep_alive(Duration::from_secs(75))
        .client_request_timeout(DEADLINE)
        .tcp_nodelay(true)
        .disable_signals()
        .shutdown_timeout(DEADLINE.as_secs())
        .bind(&settings.listen)?;
    let address = server.addrs()[0];
    Ok((server.run(), address))
}
