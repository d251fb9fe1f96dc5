//! The dashboard's files, compiled into the binary.

use actix_web::web::ServiceConfig;

pub fn mount(_config: &mut ServiceConfig) {}
