//! The HTTP server, and what each of its workers is given.

use std::{io, net::SocketAddr, time::Duration};

use actix_web::{
    App, HttpServer,
    dev::{Server, Service, ServiceResponse},
    http::ConnectionType,
    web::{Data, PathConfig},
};
use futures_util::TryFutureExt;

use super::{
    auth::tokens::Tokens, body::BodyBudgets, cors, crowd::WorkerRedis, extract,
    order_reader::OrderReader, router, state::State,
};
use crate::{domain::Problem, settings::Settings};

/// One for each core but the actors', unless `configured`.
pub fn workers(configured: u8) -> usize {
    match configured {
        0 => std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1)),
        workers => workers.into(),
    }
}

pub fn listen(settings: &Settings, state: State) -> io::Result<(Server, SocketAddr)> {
    let (deadline, state) = (state.deadline, Data::new(state));
    let (tokens, budgets) = (Data::new(Tokens::new(settings)), BodyBudgets::default());
    let origins = settings.browsers.origins.0.clone();
    let app = move || {
        // Cloned for each request, so its count is this thread's alone.
        let observer = std::rc::Rc::new(state.clone());
        App::new()
            .app_data(state.clone())
            .app_data(tokens.clone())
            .app_data(budgets.clone())
            .app_data(Data::new(state.engine.sender()))
            .app_data(Data::new(OrderReader::start(&state.shop_store)))
            .app_data(Data::new(WorkerRedis::new(&state.crowd)))
            .app_data(PathConfig::default().error_handler(extract::bad_path))
            .configure(|config| router::mount(config, &state))
            .wrap(cors::middleware(&origins))
            .wrap_fn(move |request, routes| {
                let state = observer.clone();
                routes.call(request).map_ok(move |it| finish(&state, cors::refusal_as_problem(it)))
            })
    };
    let workers = workers(settings.server.workers);
    let server = HttpServer::new(app)
        .workers(workers)
        .max_connections(settings.server.max_connections.get().div_ceil(workers))
        .backlog(16_384)
        // Longer than load balancers keep idle connections, so that they are the ones to close.
        .keep_alive(Duration::from_secs(75))
        .client_request_timeout(deadline)
        // Otherwise the handler of a client that has hung up goes on running.
        .h1_allow_half_closed(false)
        .tcp_nodelay(true)
        .disable_signals()
        .shutdown_timeout(deadline.as_secs())
        .bind(&settings.listen)?;
    let address = server.addrs()[0];
    Ok((server.run(), address))
}

/// Counts a response, and has it close its connection if the replica is stopping.
fn finish<B>(state: &State, mut response: ServiceResponse<B>) -> ServiceResponse<B> {
    match response.response().error().and_then(|error| error.as_error::<Problem>()) {
        Some(problem) if problem.is_from_redis => drop(state.metrics.requests_without_redis.inc()),
        problem => state.metrics.requests.count(problem.map(|problem| problem.code)),
    }
    if state.is_stopping() {
        response.response_mut().head_mut().set_connection_type(ConnectionType::Close);
    }
    response
}
