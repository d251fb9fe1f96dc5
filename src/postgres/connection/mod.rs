//! Connections to the primary.

mod hosts;
mod options;
mod tls;

pub use hosts::Database;
