//! Lines too long for every rank to be exact. These call the script, which takes the time as given.

use stockade::{
    domain::{Buyer, Time},
    redis_link::{self, RedisServer},
    waiting_room::{Census, Draw, QueueAction, QueueStatus, RoomSettings, Round, Visit, erase},
};

use super::*;

const CROWD: usize = 45_000;
const EXACT: usize = 20_000;

struct Room {
    redis: redis_link::Redis,
    draw: Draw,
    seconds: i64,
    units: i64,
    _server: (Redis, TempDir),
}

impl Room {
    fn open(units: i64) -> Self {
        let home = tempfile::tempdir().unwrap();
        let server = Redis::launch(home.path(), &[]).unwrap();
        let redis = server.url().parse::<RedisServer>().unwrap().connect();
        let draw = Draw::new("seed".into(), false, false);
        Self { redis, draw, seconds: 1, units, _server: (server, home) }
    }

    /// The crowd joins, and the sale starts. Returns them in the order of the draw.
    async fn fill(&mut self) -> Vec<Buyer> {
        let mut line = crowd("early", CROWD);
        self.enter_draw(&line).await;
        self.draw.is_made = true;
        line.sort_by_cached_key(|buyer| self.draw.number(buyer));
        line
    }

    async fn round(&self, visits: &[Visit]) -> (Vec<QueueStatus>, bool) {
        let settings = json!({"pass_seconds": 120, "absent_seconds": 10, "max_waiting": 100_000});
        let now = Time::from_micros(self.seconds * 1_000_000);
        let round = Round {
            draw: &self.draw,
            now,
            seconds_to_start: 0,
            units: self.units,
            stock: self.units,
            read_at: now,
            least_retry_seconds: 0,
            settings: serde_json::from_value::<RoomSettings>(settings).unwrap(),
        };
        round.serve(&self.redis, visits.iter()).await.unwrap()
    }

    /// Each buyer's position, or 0 for one who is admitted or has none. The last calls first.
    async fn visit(&self, buyers: &[Buyer], action: impl Fn(&Buyer) -> QueueAction) -> Vec<usize> {
        let visit = |buyer: &Buyer| Visit { buyer: buyer.clone(), action: action(buyer) };
        let position = |status| match status {
            QueueStatus::Waiting { position, .. } => position.unwrap_or(0) as usize,
            QueueStatus::Admitted { .. } => 0,
            other => panic!("{other:?}"),
        };
        let mut positions = Vec::new();
        for some in buyers.iter().rev().map(visit).collect::<Vec<_>>().chunks(500) {
            positions.extend(self.round(some).await.0.into_iter().map(position));
        }
        positions.reverse();
        positions
    }

    async fn enter_draw(&self, buyers: &[Buyer]) -> Vec<usize> {
        self.visit(buyers, |buyer| QueueAction::Join(Some(self.draw.number(buyer)))).await
    }

    async fn poll(&self, buyers: &[Buyer]) -> Vec<usize> {
        self.visit(buyers, |_| QueueAction::Poll).await
    }

    /// Lets time pass, and does the rounds that a replica would do by itself.
    async fn wait(&mut self, seconds: i64) {
        self.seconds += seconds;
        while self.round(&[]).await.1 {}
    }

    async fn waiting(&self) -> usize {
        Census::take(&self.redis, &self.draw, Time::from_micros(0)).await.unwrap().waiting as usize
    }
}

fn crowd(name: &str, count: usize) -> Vec<Buyer> {
    (0..count).map(|number| format!("{name}{number}").parse().unwrap()).collect()
}

fn is_exact(positions: &[usize]) -> bool {
    positions.iter().copied().eq(1..=positions.len())
}

#[tokio::test]
async fn positions_are_exact_near_the_front_and_close_and_in_order_behind() {
    let mut room = Room::open(0);
    let mut line = room.fill().await;
    let late = crowd("late", 100);
    room.visit(&late, |_| QueueAction::Join(None)).await;
    line.extend(late.into_iter().rev());

    let positions = room.poll(&line).await;
    assert!(is_exact(&positions[..EXACT]) && !is_exact(&positions));
    assert!(positions.is_sorted());
    let is_close = |(position, truth): (&usize, usize)| position.abs_diff(truth) <= truth / 100;
    assert!(positions.iter().zip(1..).all(is_close));
    assert_eq!(positions.last(), Some(&line.len()));

    assert!(room.enter_draw(&line[..CROWD]).await == positions[..CROWD]);
    assert!(room.visit(&line, |_| QueueAction::Join(None)).await == positions);
    assert_eq!(room.waiting().await, line.len());
}

#[tokio::test]
async fn a_crowd_that_polls_at_one_moment_is_told_to_return_at_many() {
    let mut room = Room::open(0);
    let line = room.fill().await;
    // A round for each, since some versions of Redis start each from the same random number.
    let mut waits = std::collections::BTreeSet::new();
    for buyer in &line[CROWD - 300..] {
        let visit = Visit { buyer: buyer.clone(), action: QueueAction::Poll };
        let QueueStatus::Waiting { retry_seconds, .. } = room.round(&[visit]).await.0[0] else {
            panic!("{buyer} is not waiting")
        };
        waits.insert(retry_seconds);
    }
    assert!(waits.len() > 25 && waits.iter().all(|wait| (15..=45).contains(wait)), "{waits:?}");
}

#[tokio::test]
async fn erasing_buyers_all_along_a_line_leaves_the_others_their_order() {
    let mut room = Room::open(0);
    let mut line = room.fill().await;
    for index in [CROWD - 1, 30_000, 5] {
        erase(&room.redis, &room.draw, &line.remove(index)).await.unwrap();
    }
    room.units = 30_000;
    room.wait(1).await;
    assert!(is_exact(&room.poll(&line[30_000..]).await));
    assert_eq!(room.waiting().await, line.len());
}

#[tokio::test]
async fn a_long_line_of_late_arrivals_has_exact_positions_throughout() {
    let mut room = Room::open(0);
    room.draw.is_made = true;
    let mut line = crowd("late", CROWD);
    let mut on_joining = room.visit(&line, |_| QueueAction::Join(None)).await;
    line.reverse();
    on_joining.reverse();
    assert!(is_exact(&on_joining) && is_exact(&room.poll(&line).await));
}

#[tokio::test]
async fn the_stock_at_the_start_is_seated_at_once() {
    let mut room = Room::open(22_000);
    let line = room.fill().await;
    let positions = room.poll(&line).await;
    assert_eq!(positions.iter().position(|position| *position > 0), Some(22_000));
    assert_eq!(room.waiting().await, CROWD - 22_000);
}

#[tokio::test]
async fn a_restock_that_reaches_far_back_admits_in_the_exact_order_of_the_draw() {
    let mut room = Room::open(0);
    let line = room.fill().await;
    (room.units, room.seconds) = (30_000, 2);
    let (winners, others) = line.split_at(30_000);
    assert!(!room.poll(others).await.contains(&0));

    room.wait(1).await;
    assert!(is_exact(&room.poll(others).await));
    assert!(room.poll(winners).await.iter().all(|position| *position == 0));
    assert_eq!(room.waiting().await, others.len());
}

#[tokio::test]
async fn the_last_of_a_crowd_that_has_left_is_reached_and_the_others_keep_their_places() {
    let mut room = Room::open(1);
    let line = room.fill().await;
    let (gone, last) = line.split_at(CROWD - 1);
    for _ in 0..2 {
        assert_ne!(room.poll(last).await, [0]);
        room.wait(30).await;
    }
    room.wait(1).await;
    assert_eq!((room.poll(last).await, room.waiting().await), (vec![0], 0));
    room.poll(gone).await;
    assert!(is_exact(&room.poll(gone).await[..EXACT]));
}
