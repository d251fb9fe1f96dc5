//! Connections to the primary.

mod client;
mod hosts;
mod options;
mod pools;
mod tls;

pub use client::{Client, Params, THIS_RELEASE};
pub use hosts::Database;
pub use pools::{DatabaseSettings, Pools, Purpose};
