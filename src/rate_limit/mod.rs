//! Rate limits. Each replica first applies the whole limit itself, which turns a flood away for
//! free and is all there is without Redis. What passes is then counted in Redis, for all replicas.

mod limiter;
mod local;
mod shared;

pub use limiter::{Decision, LocalLimits, RateLimiter, RateLimits, Subject, forget_buyer};
