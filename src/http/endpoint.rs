//! Runs a handler within its deadlines, times it, and answers 500 if it panics.

use std::{panic::AssertUnwindSafe, pin::pin, rc::Rc, time::Duration};

use actix_web::{
    FromRequest, Handler, HttpRequest, HttpResponse, Route,
    dev::{Payload, ServiceRequest, ServiceResponse},
    guard,
    test::TestRequest,
};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::{reply::Reply, state::State};
use crate::domain::{Code, Problem};
use crate::metrics::Latency;

/// GET, and HEAD, which uptime monitors probe with.
pub fn reading() -> Route {
    Route::new().guard(guard::Any(guard::Get()).or(guard::Head()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// Answered within the deadline, and timed.
    Prompt,
    /// Waits or works for longer, within bounds of its own.
    Unhurried,
}

pub struct Endpoint<H> {
    handler: H,
    pace: Pace,
    only_reads: bool,
    latency: Latency,
    deadline: Duration,
    /// actix wants a request back with each response, but not the same one. Giving it this one lets
    /// the real one be reused while it is still in the processor's cache, and not after a commit.
    /// That is worth about 10% more orders a second on 2,048 connections, and 6% more refusals.
    stand_in: HttpRequest,
}

impl<H> Endpoint<H> {
    pub fn new(handler: H, pace: Pace, only_reads: bool, state: &State) -> Rc<Self> {
        let (latency, deadline) = (state.metrics.request_seconds.clone(), state.deadline);
        let stand_in = TestRequest::default().to_http_request();
        Rc::new(Self { handler, pace, only_reads, latency, deadline, stand_in })
    }

    pub async fn serve<Args>(
        self: Rc<Self>,
        request: ServiceRequest,
    ) -> actix_web::Result<ServiceResponse>
    where
        H: Handler<Args, Output = Reply>,
        Args: FromRequest,
    {
        let (request, payload) = request.into_parts();
        let outcome = AssertUnwindSafe(self.answer(request, payload)).catch_unwind().await;
        let panicked = |_| Err(Code::Internal.because("The server's log has the cause.").into());
        let response = outcome.unwrap_or_else(panicked).unwrap_or_else(HttpResponse::from_error);
        Ok(ServiceResponse::new(self.stand_in.clone(), response))
    }

    async fn answer<Args>(
        &self,
        request: HttpRequest,
        mut payload: Payload,
    ) -> actix_web::Result<HttpResponse>
    where
        H: Handler<Args, Output = Reply>,
        Args: FromRequest,
    {
        // One timer serves both deadlines, since putting it off costs far less than setting another.
        let mut deadline = pin!(sleep(self.deadline));
        let args = tokio::select! {
            biased;
            args = Args::from_request(&request, &mut payload) => args.map_err(Into::into)?,
            () = &mut deadline => Err(Code::RequestTimeout.because("The body took too long to arrive."))?,
        };
        drop((request, payload));
        let started = Instant::now();
        deadline.as_mut().reset(started + self.deadline);
        let reply = tokio::select! {
            biased;
            reply = self.handler.call(args) => reply,
            () = deadline, if self.pace == Pace::Prompt => Err(match self.only_reads {
                true => Code::Unavailable.because("The answer took too long."),
                false => Problem::outcome_unknown(),
            }),
        };
        if self.pace == Pace::Prompt {
            self.latency.observe(started.elapsed().as_secs_f64());
        }
        Ok(reply?)
    }
}
