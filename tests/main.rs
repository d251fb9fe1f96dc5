//! Every test that needs a server. They run the real binary against real PostgreSQL, over HTTP.

mod api;
mod browser;
mod cli;
mod crowd;
mod faults;
mod harness;
mod layers;
mod releases;
mod simulation;
mod webhooks;
