//! Calls to a waiting room's line in Redis. `round.lua` has the rules, since they must run atomically.

use std::{
    num::{NonZeroU16, NonZeroU32},
    sync::LazyLock,
};

use redis::{Script, ScriptInvocation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::draw::Draw;
use crate::{
    domain::{Buyer, Problem, Time},
    redis_link::Redis,
};

static ROUND: LazyLock<Script> = LazyLock::new(|| script(include_str!("round.lua")));
static CENSUS: LazyLock<Script> = LazyLock::new(|| script(include_str!("census.lua")));
static ERASE: LazyLock<Script> = LazyLock::new(|| script(include_str!("erase.lua")));

fn script(body: &str) -> Script {
    Script::new(&[include_str!("layout.lua"), body].concat())
}

/// A room that nobody has visited for this long after its start is forgotten.
const LIFETIME_SECONDS: i64 = 7 * 86_400;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoomSettings {
    pub pass_seconds: NonZeroU16,
    pub absent_seconds: NonZeroU16,
    pub max_waiting: NonZeroU32,
}

/// What a batch of visits is served on.
pub struct Round<'a> {
    pub draw: &'a Draw,
    pub now: Time,
    pub seconds_to_start: i64,
    /// On offer now.
    pub units: i64,
    /// On offer now or later.
    pub stock: i64,
    /// When `units` was true.
    pub read_at: Time,
    pub least_retry_seconds: i64,
    pub settings: RoomSettings,
}

pub struct Visit {
    pub buyer: Buyer,
    pub action: QueueAction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QueueAction {
    /// With a number from the draw, or else at the back.
    Join(Option<u64>),
    Poll,
    /// A poll by someone else, which changes nothing for the buyer.
    Look,
    /// The buyer's pass has been used, so the stock now accounts for them.
    Ordered,
    /// What the buyer wanted cannot be had, so their seat is kept only for a quick second choice.
    Refused,
    /// The pass that lapses at this time is spent, so the buyer's next visit is to the back.
    Spent(Time),
}

impl QueueAction {
    fn encode(self) -> [u8; 9] {
        let (kind, number) = match self {
            Self::Join(Some(number)) => (0, number),
            Self::Join(None) => (1, 0),
            Self::Poll => (2, 0),
            Self::Look => (3, 0),
            Self::Ordered => (4, 0),
            Self::Refused => (5, 0),
            Self::Spent(lapses_at) => (6, millis(lapses_at) as u64),
        };
        let mut bytes = [kind; 9];
        bytes[1..].copy_from_slice(&number.to_be_bytes());
        bytes
    }
}

#[derive(Debug, Clone, Copy)]
pub enum QueueStatus {
    /// There is no position before the draw, and far from the front it is an estimate.
    Waiting {
        position: Option<u64>,
        retry_seconds: u8,
    },
    Admitted {
        lapses_at: Time,
        just_now: bool,
    },
    Unknown,
    Full,
}

#[derive(Debug, Default, Clone, Copy, Serialize, ToSchema)]
pub struct Census {
    /// Buyers in line.
    pub waiting: i64,
    /// Passes that are neither used nor lapsed.
    pub passes: i64,
    /// Passes issued so far.
    pub admitted: i64,
}

impl Round<'_> {
    /// Also says whether further rounds are needed, with no visits, to clear the absent from the
    /// front or to sort those whom it is nearing.
    pub async fn serve(
        &self,
        redis: &Redis,
        visits: impl Iterator<Item = &Visit> + Clone,
    ) -> Result<(Vec<QueueStatus>, bool), Problem> {
        let Self { draw, settings, .. } = self;
        let mut call = in_room(&ROUND, draw);
        call.arg((millis(self.now), millis(self.read_at), self.units, self.stock))
            .arg((draw.is_made, draw.had_entrants, self.least_retry_seconds))
            .arg(self.seconds_to_start + LIFETIME_SECONDS)
            .arg(u32::from(settings.pass_seconds.get()) * 1000)
            .arg(u32::from(settings.absent_seconds.get()) * 1000)
            .arg((settings.max_waiting.get(), rand::random::<i32>()));
        let actions: Vec<_> = visits.clone().map(|visit| visit.action.encode()).collect();
        call.arg(actions.as_flattened());
        for visit in visits {
            call.arg(&*visit.buyer);
        }
        let (more_to_do, answers): (bool, Vec<u8>) = redis.run(&call).await?;
        Ok((answers.as_chunks().0.iter().map(status).collect(), more_to_do))
    }
}

impl Census {
    pub async fn take(redis: &Redis, draw: &Draw, now: Time) -> Result<Census, Problem> {
        let (waiting, passes, admitted) =
            redis.run(in_room(&CENSUS, draw).arg(millis(now))).await?;
        Ok(Census { waiting, passes, admitted })
    }
}

/// Removes a buyer from a room, whether waiting, passed over or admitted.
pub async fn erase(redis: &Redis, draw: &Draw, buyer: &Buyer) -> Result<(), Problem> {
    redis.run(in_room(&ERASE, draw).arg(&**buyer)).await
}

pub fn keys(draw: &Draw) -> [String; 4] {
    ["records", "line", "seats", "state"].map(|part| format!("stockade:{{{}}}:{part}", draw.room()))
}

fn in_room<'a>(script: &'a Script, draw: &Draw) -> ScriptInvocation<'a> {
    script.key(&keys(draw))
}

fn status(&[kind, value @ .., retry_seconds]: &[u8; 10]) -> QueueStatus {
    let value = u64::from_be_bytes(value);
    match kind {
        0 => QueueStatus::Waiting { position: (value > 0).then_some(value), retry_seconds },
        1 | 2 => QueueStatus::Admitted {
            lapses_at: Time::from_micros(value as i64 * 1000),
            just_now: kind == 1,
        },
        3 => QueueStatus::Unknown,
        _ => QueueStatus::Full,
    }
}

fn millis(time: Time) -> i64 {
    time.micros() / 1000
}
