//! CORS for the listed origins, on every answer: errors and unknown paths too.

use actix_cors::{Cors, CorsError};
use actix_web::{
    body::{EitherBody, MessageBody},
    dev::ServiceResponse,
    middleware::Condition,
};

use crate::{domain::Code, settings::Origin};

/// Does nothing if no origin is listed.
pub fn middleware(origins: &[Origin]) -> Condition<Cors> {
    let cors = Cors::default()
        .allowed_methods(["GET", "HEAD", "POST", "PATCH", "DELETE"])
        .allowed_headers(["Authorization", "Content-Type", "Idempotency-Key"])
        .expose_headers(["Retry-After", "Idempotent-Replayed", "Date", "Age"])
        .max_age(7200);
    let cors = origins.iter().fold(cors, |cors, origin| cors.allowed_origin(&origin.0));
    Condition::new(!origins.is_empty(), cors)
}

/// The middleware refuses a preflight in plain text, but every error of the API is a problem.
pub fn refusal_as_problem<B: MessageBody>(
    response: ServiceResponse<B>,
) -> ServiceResponse<EitherBody<B>> {
    let Some(refusal) = response.response().error().and_then(|it| it.as_error::<CorsError>())
    else {
        return response.map_into_left_body();
    };
    let problem = Code::Forbidden.because(format!("The CORS preflight is refused. {refusal}."));
    response.error_response(problem).map_into_right_body()
}
