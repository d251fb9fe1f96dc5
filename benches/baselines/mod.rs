//! The classic ways to sell one item, behind the same actix-web and on the same tables.
//!
//! Each replays a key, keeps to the buyer limit and leaves an order row, as far as its design can.
//! None keeps a journal or schedules expiry, as Stockade does in the same runs.

mod locking;
mod queue;
mod sql;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use anyhow::{Context, Result};
use deadpool_postgres::{Manager, Pool};
use redis::{
    AsyncCommands, IntoConnectionInfo,
    aio::{ConnectionManager, ConnectionManagerConfig},
    io::tcp::TcpSettings,
};
use serde::{Deserialize, Serialize};
use stockade::cli::local::Redis;
use subtle::ConstantTimeEq;
use uuid::Uuid;

pub use queue::copy;

use crate::{
    harness::SHOP,
    lab::{Site, connect},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Design {
    Stockade,
    /// The Stockade given with `--against`.
    OtherBuild,
    Unlocked,
    ForUpdate,
    Versioned,
    Guarded,
    UniqueLock,
    RedisLock,
    RedisWatch,
    RedisDecr,
    RedisLua,
    RedisLuaDurable,
    SkipLocked,
    Empty,
}

impl Design {
    pub const ALL: [Self; 13] = {
        use Design::*;
        [
            Stockade,
            Unlocked,
            ForUpdate,
            Versioned,
            Guarded,
            UniqueLock,
            RedisLock,
            RedisWatch,
            RedisDecr,
            RedisLua,
            RedisLuaDurable,
            SkipLocked,
            Empty,
        ]
    };

    pub fn label(self) -> &'static str {
        match self {
            Self::Stockade => "Stockade",
            Self::OtherBuild => "The other build",
            Self::Unlocked => "1. Read, check, write",
            Self::ForUpdate => "2. SELECT FOR UPDATE",
            Self::Versioned => "3. Version column",
            Self::Guarded => "4. Guarded UPDATE",
            Self::UniqueLock => "5. Unique-index lock",
            Self::RedisLock => "6. Redis lock",
            Self::RedisWatch => "7. Redis WATCH, MULTI",
            Self::RedisDecr => "8. Redis DECR, insert",
            Self::RedisLua => "9. Redis Lua, queue",
            Self::RedisLuaDurable => "9. Redis Lua, queue, fsync always",
            Self::SkipLocked => "10. SKIP LOCKED",
            Self::Empty => "11. Empty handler",
        }
    }

    pub fn is_stockade(self) -> bool {
        matches!(self, Self::Stockade | Self::OtherBuild)
    }

    /// For the column "Workers, pool".
    pub fn describe(self, Tuning { workers, pool }: Tuning) -> String {
        if self.is_stockade() { "defaults".into() } else { format!("{workers}, {pool}") }
    }

    pub fn redis_settings(self) -> Option<&'static [&'static str]> {
        match self {
            Self::RedisLuaDurable => {
                Some(&["appendonly yes", "appendfsync always", "auto-aof-rewrite-percentage 0"])
            }
            Self::RedisLock | Self::RedisWatch | Self::RedisDecr | Self::RedisLua => Some(&[]),
            _ => None,
        }
    }

    /// What its advocate would try. The benchmark keeps the fastest; Stockade gets its defaults.
    pub fn tunings(self) -> Vec<Tuning> {
        self.tunings_at(Site::LOCAL)
    }

    pub fn tunings_at(self, site: Site) -> Vec<Tuning> {
        let usual = stockade::http::workers(0);
        let pools =
            |sizes: &[usize]| sizes.iter().map(|&pool| Tuning { workers: usual, pool }).collect();
        let shared = |totals: &[usize]| {
            let each = totals.iter().map(|total| total.div_ceil(usual * site.replicas));
            pools(&each.collect::<Vec<_>>())
        };
        match self {
            Self::Stockade | Self::OtherBuild => pools(&[0]),
            Self::RedisLua | Self::RedisLuaDurable | Self::Empty => {
                [usual, usual + 1].map(|workers| Tuning { workers, pool: 1 }).into()
            }
            // These commit side by side, so the slower a commit, the more connections they can use.
            Self::SkipLocked | Self::RedisDecr | Self::RedisWatch if site.delay.is_some() => {
                shared(&[32, 64, 128])
            }
            Self::SkipLocked => shared(&[8, 16, 32, 64]),
            Self::RedisDecr | Self::RedisWatch => shared(&[8, 32, 64]),
            // With one connection it would not get to race.
            Self::Unlocked => pools(&[2, 4, 16]),
            _ if site.delay.is_some() => pools(&[1, 2, 4]),
            _ => pools(&[1, 2, 4, 16]),
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Tuning {
    pub workers: usize,
    /// Database connections for each worker.
    pub pool: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub design: Design,
    pub tuning: Tuning,
    pub stock: i64,
    /// Only the first replica consumes a queue.
    pub is_first: bool,
    pub database_url: String,
    pub redis_url: Option<String>,
}

/// Attempts that lost a race and began again.
static RETRIES: AtomicU64 = AtomicU64::new(0);
/// Set by the first refusal for lack of stock. From then on, a design looks before it locks.
static RAN_OUT: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
/// The hot item's, known in advance by the designs that decide in Redis.
const LIMIT: i64 = 2;

#[derive(Deserialize, Serialize)]
struct Line {
    sku: String,
    quantity: i64,
}

#[derive(Deserialize, Serialize)]
struct Order {
    #[serde(skip_deserializing, serialize_with = "simple")]
    id: Uuid,
    #[serde(skip)]
    key: String,
    buyer: String,
    lines: [Line; 1],
}

fn simple<S: serde::Serializer>(id: &Uuid, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&id.simple())
}

/// The id of the order, new or replayed, or nothing if it is refused.
type Verdict = Result<Option<Uuid>>;

/// One worker's connections.
struct Stores {
    design: Design,
    stock: i64,
    pool: Pool,
    redis: Option<ConnectionManager>,
    watchers: locking::Watchers,
}

impl Stores {
    async fn open(setup: Setup) -> Result<Self> {
        let mut config: tokio_postgres::Config = setup.database_url.parse()?;
        // Or else plans cached on the empty table would scan it for ever.
        let options = "-c enable_seqscan=off -c jit=off";
        config.options(match setup.design {
            // Its LIMIT is a parameter, which would otherwise be planned again for each order.
            Design::SkipLocked => format!("{options} -c plan_cache_mode=force_generic_plan"),
            _ => options.into(),
        });
        let manager = Manager::new(config, tokio_postgres::NoTls);
        let pool = Pool::builder(manager).max_size(setup.tuning.pool).build()?;
        // Filled now, so that no run pays for logging in.
        futures_util::future::try_join_all((0..setup.tuning.pool).map(|_| pool.get())).await?;
        let (mut redis, mut watchers) = (None, locking::Watchers::default());
        if let Some(url) = setup.redis_url {
            let prompt = TcpSettings::default().set_nodelay(true);
            let client = redis::Client::open(url.into_connection_info()?.set_tcp_settings(prompt))?;
            let patient = ConnectionManagerConfig::new().set_response_timeout(None);
            let connect = || client.get_connection_manager_with_config(patient.clone());
            redis = Some(connect().await?);
            watchers = locking::Watchers::new(connect().await?);
        }
        Ok(Self { design: setup.design, stock: setup.stock, pool, redis, watchers })
    }

    fn redis(&self) -> Result<ConnectionManager> {
        self.redis.clone().context("this design has no Redis")
    }

    async fn decide(&self, order: &Order) -> Verdict {
        match self.design {
            Design::Unlocked => sql::unlocked(&self.pool.get().await?, order).await,
            Design::ForUpdate => sql::locked(&self.pool.get().await?, order, sql::ROW_LOCK).await,
            Design::Versioned => sql::versioned(&self.pool.get().await?, order).await,
            Design::Guarded => sql::guarded(&self.pool.get().await?, order).await,
            Design::UniqueLock => {
                sql::locked(&self.pool.get().await?, order, sql::INDEX_LOCK).await
            }
            Design::RedisLock => locking::lock(self, order).await,
            Design::RedisWatch => locking::watch(self, order).await,
            Design::RedisDecr => locking::decrement(self, order).await,
            Design::RedisLua | Design::RedisLuaDurable => queue::produce(self, order).await,
            Design::SkipLocked => {
                sql::skip_locked(&self.pool.get().await?, order, self.stock).await
            }
            Design::Stockade | Design::OtherBuild | Design::Empty => {
                unreachable!("these have handlers of their own")
            }
        }
    }
}

async fn place(request: HttpRequest, body: web::Bytes, stores: web::Data<Stores>) -> HttpResponse {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let token = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let allowed = token.is_some_and(|token| token.as_bytes().ct_eq(SHOP.as_bytes()).into());
    let (true, Some(key), Ok(order)) =
        (allowed, header("idempotency-key"), serde_json::from_slice(&body))
    else {
        return HttpResponse::BadRequest().finish();
    };
    // Ordered by time, as Stockade's are, which is kindest to the index.
    let micros = jiff::Timestamp::now().as_microsecond() as u64;
    let order = Order { id: Uuid::from_u64_pair(micros, rand::random()), key: key.into(), ..order };
    match stores.decide(&order).await {
        Ok(Some(id)) => HttpResponse::Created().json(Order { id, ..order }),
        Ok(None) => HttpResponse::Conflict().body(r#"{"code":"refused"}"#),
        Err(error) => HttpResponse::ServiceUnavailable().body(format!("{error:#}")),
    }
}

/// Adds what the design needs to Stockade's tables, and gives it its stock.
pub async fn install(
    design: Design,
    stock: i64,
    database_url: &str,
    redis: Option<&Redis>,
) -> Result<()> {
    let database = connect(database_url).await?;
    database.batch_execute(sql::EXTRA_SCHEMA).await?;
    if design == Design::SkipLocked {
        let units = format!("SET bench.units = {stock}; {}", include_str!("units.sql"));
        for sql in [&units, "VACUUM (FREEZE, ANALYZE) free_units", "CHECKPOINT"] {
            database.batch_execute(sql).await?;
        }
    }
    if let Some(redis) = redis {
        let mut redis = redis::Client::open(redis.url())?.get_connection_manager().await?;
        let () = redis.set(locking::STOCK, stock).await?;
    }
    Ok(())
}

pub async fn serve(setup: Setup) -> Result<()> {
    let (design, workers) = (setup.design, setup.tuning.workers);
    let consumer = match design {
        Design::RedisLua | Design::RedisLuaDurable if setup.is_first => {
            Some(queue::start_consumer(Stores::open(setup.clone()).await?))
        }
        _ => None,
    };
    let server = HttpServer::new(move || {
        let (setup, consumer) = (setup.clone(), consumer.clone());
        let handler = match design {
            Design::Empty => web::post().to(async |_: web::Bytes| HttpResponse::Created().finish()),
            _ => web::post().to(place),
        };
        App::new()
            .data_factory(move || Stores::open(setup.clone()))
            .route("/v1/orders", handler)
            .route("/empty", web::get().to(HttpResponse::Ok))
            .route("/retries", web::get().to(async || RETRIES.load(Relaxed).to_string()))
            .route("/drained", web::get().to(move || queue::drained(consumer.clone())))
    });
    let server = server.workers(workers).tcp_nodelay(true).bind("127.0.0.1:0")?;
    println!("listening on http://{}", server.addrs()[0]);
    Ok(server.run().await?)
}
