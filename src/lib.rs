//! Stockade sells scarce stock to a crowd, and says yes only after PostgreSQL has committed.
//!
//! Imports run one way: `cli -> app -> http -> settings -> actors -> postgres -> domain`. The library
//! exists for the binary, its tests and its benchmarks; the stable interfaces are HTTP and the
//! command line.

pub mod actors;
pub mod app;
pub mod batcher;
pub mod cli;
pub mod domain;
pub mod export;
pub mod http;
pub mod metrics;
pub mod postgres;
pub mod rate_limit;
pub mod redis_link;
pub mod settings;
pub mod stock_file;
pub mod waiting_room;
pub mod webhooks;
