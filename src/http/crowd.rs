//! What stands between a crowd of browsers and the databases: rate limits and waiting rooms. An
//! order with the shop token and no pass touches neither.

use std::sync::Arc;

use actix_web::{HttpRequest, web::Data};
use anyhow::Result;

use super::address;
use crate::{
    metrics::Metrics,
    postgres::Store,
    rate_limit::{LocalLimits, RateLimiter, Subject},
    redis_link::RedisServer,
    settings::{Proxy, Settings},
    waiting_room::{RoomClient, WaitingRooms},
};

/// What all the workers of a replica share.
pub struct Crowd {
    pub rooms: Arc<WaitingRooms>,
    limits: LocalLimits,
    proxies: Vec<Proxy>,
    redis: Option<RedisServer>,
}

impl Crowd {
    /// `store` should be the crowd's own, so that look-ups elsewhere cannot hold a line up.
    pub async fn start(settings: &Settings, store: Store, metrics: Arc<Metrics>) -> Result<Self> {
        let redis = settings.redis()?;
        let link = redis.as_ref().map(RedisServer::connect);
        Ok(Self {
            rooms: WaitingRooms::start(settings.waiting_room, store, link, metrics).await?,
            limits: LocalLimits::start(settings.rate_limits),
            proxies: settings.browsers.trusted_proxies.0.clone(),
            redis,
        })
    }

    pub fn address(&self, request: &HttpRequest) -> Subject<'static> {
        Subject::Address(address::of(request, &self.proxies))
    }
}

/// The users of one worker's own connection to Redis. With it, no request wakes another thread.
pub struct WorkerRedis {
    pub limits: RateLimiter,
    pub rooms: RoomClient,
}

impl WorkerRedis {
    pub fn new(crowd: &Crowd) -> Self {
        let redis = crowd.redis.as_ref().map(RedisServer::connect);
        Self {
            limits: RateLimiter::new(&crowd.limits, redis.as_ref()),
            rooms: RoomClient::new(crowd.rooms.clone(), redis),
        }
    }

    pub fn of(request: &HttpRequest) -> &Self {
        request.app_data::<Data<Self>>().expect("every worker is given one")
    }
}
