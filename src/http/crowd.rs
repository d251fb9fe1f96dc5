//! What stands between a crowd of browsers and the databases: rate limits and waiting rooms. An
//! order with the shop token and no pass touches neither.

use std::sync::Arc;

use actix_web::{HttpRequest, web::Data};
use anyhow::Result;

use super::address;
use crate::{
    domain::{Buyer, Code, Problem},
    metrics::Metrics,
    postgres::{self, Store},
    rate_limit::{self, LocalLimits, RateLimiter, Subject},
    redis_link::{Redis, RedisServer},
    settings::{Proxy, Settings},
    waiting_room::{RoomClient, WaitingRooms},
};

/// What all the workers of a replica share.
pub struct Crowd {
    pub rooms: Arc<WaitingRooms>,
    limits: LocalLimits,
    proxies: Vec<Proxy>,
    server: Option<RedisServer>,
    redis: Option<Redis>,
}

impl Crowd {
    /// `store` should be the crowd's own, so that look-ups elsewhere cannot hold a line up.
    pub async fn start(settings: &Settings, store: Store, metrics: Arc<Metrics>) -> Result<Self> {
        let server = settings.redis()?.map(|it| it.reporting_to(metrics.redis_down.clone()));
        let redis = server.as_ref().map(RedisServer::connect);
        Ok(Self {
            rooms: WaitingRooms::start(settings.waiting_room, store, redis.clone(), metrics)
                .await?,
            limits: LocalLimits::start(settings.rate_limits),
            proxies: settings.browsers.trusted_proxies.0.clone(),
            server,
            redis,
        })
    }

    /// Runs `erase_orders`, and if that succeeds removes the buyer from Redis too.
    pub async fn erase_with<T>(
        &self,
        buyer: &Buyer,
        erase_orders: impl Future<Output = postgres::Result<T>>,
    ) -> Result<T, Problem> {
        let Some(redis) = &self.redis else { return Ok(erase_orders.await?) };
        // So that with Redis down, nothing is erased by halves.
        redis.check().await?;
        let erased = erase_orders.await?;
        let unfinished = |problem: Problem| {
            Code::OutcomeUnknown
                .because(
                    "The orders are erased, but Redis may still name the buyer. Send it again.",
                )
                .with(|details| details.is_from_redis = problem.is_from_redis)
        };
        self.rooms.erase(buyer).await.map_err(unfinished)?;
        rate_limit::forget_buyer(redis, buyer).await.map_err(unfinished)?;
        Ok(erased)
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
        let redis = crowd.server.as_ref().map(RedisServer::connect);
        Self {
            limits: RateLimiter::new(&crowd.limits, redis.as_ref()),
            rooms: RoomClient::new(crowd.rooms.clone(), redis),
        }
    }

    pub fn of(request: &HttpRequest) -> &Self {
        request.app_data::<Data<Self>>().expect("every worker is given one")
    }
}
