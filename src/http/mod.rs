//! The HTTP interface: the server, and what all of its `routes` share.

mod address;
mod auth;
mod body;
mod cors;
mod crowd;
mod document;
mod endpoint;
mod extract;
mod order_reader;
mod reply;
mod router;
mod routes;
mod server;
mod state;

pub use crowd::Crowd;
pub use document::openapi;
pub use server::{listen, workers};
pub use state::State;
