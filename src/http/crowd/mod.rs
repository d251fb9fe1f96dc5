//! What stands between a crowd of browsers and the databases: rate limits, a cache of sales, and
//! the waiting rooms. An order with the shop token and no pass touches none of it.

mod address;
mod allowance;
mod clock;
mod limits;
mod rooms;
mod showcase;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use actix_web::{HttpRequest, web::Data};
use anyhow::Result;

pub use limits::Subject;
pub use rooms::Room;
pub use showcase::View;

use crate::{
    domain::{Buyer, SaleId, Signer},
    metrics::Metrics,
    postgres::Store,
    redis_link::{RedisServer, RoomSettings},
    settings::{Proxy, Settings},
};

/// How many calls of one kind a worker may have under way.
const REDIS_CALLS: usize = 4;

/// What all the workers of a replica share.
pub struct Crowd {
    pub clock: Arc<clock::Clock>,
    pub showcase: showcase::Showcase,
    pub signer: Signer,
    pub survey: rooms::Survey,
    allowances: limits::Allowances,
    proxies: Vec<Proxy>,
    redis: Option<RedisServer>,
    room_settings: RoomSettings,
    metrics: Arc<Metrics>,
}

impl Crowd {
    /// `store` should be the crowd's own, so that look-ups elsewhere cannot hold a line up.
    pub async fn start(settings: &Settings, store: Store, metrics: Arc<Metrics>) -> Result<Self> {
        let redis = settings.redis()?;
        let (signer, now) = store.signer().await?;
        let clock = Arc::new(clock::Clock::reading(now));
        let link = redis.as_ref().map(RedisServer::connect);
        Ok(Self {
            showcase: showcase::Showcase::start(store.clone(), clock.clone()),
            survey: rooms::Survey::start(store, link, clock.clone(), metrics.clone()),
            allowances: limits::Allowances::start(settings.rate_limits),
            proxies: settings.browsers.trusted_proxies.0.clone(),
            room_settings: settings.waiting_room,
            clock,
            signer,
            redis,
            metrics,
        })
    }

    pub fn has_redis(&self) -> bool {
        self.redis.is_some()
    }

    pub fn admitted_to(&self, pass: &str, buyer: &Buyer) -> Option<SaleId> {
        self.signer.admits(pass, buyer, self.clock.now())
    }

    pub fn address(&self, request: &HttpRequest) -> Subject<'static> {
        Subject::Address(address::of(request, &self.proxies))
    }
}

/// One worker's own way to Redis, so that no request has to wake another thread.
pub struct Usher {
    pub limits: limits::Limiter,
    pub rooms: rooms::Rooms,
}

impl Usher {
    pub fn new(crowd: &Arc<Crowd>) -> Self {
        let redis = crowd.redis.as_ref().map(RedisServer::connect);
        Self {
            limits: limits::Limiter::new(&crowd.allowances, redis.as_ref()),
            rooms: rooms::Rooms::new(crowd.clone(), redis),
        }
    }

    pub fn of(request: &HttpRequest) -> &Self {
        request.app_data::<Data<Self>>().expect("every app is given an usher")
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
