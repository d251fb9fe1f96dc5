//! The waiting room's script against a plain model of the manual, on seeded runs of a small crowd.
//! Times are in milliseconds.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use stockade::{
    domain::{Buyer, Time},
    redis_link::{self, RedisServer},
    waiting_room::{self, Census, Draw, QueueAction, QueueStatus, Round, Visit},
};

use super::*;

const RUNS: u64 = 30;
const ROUNDS: usize = 150;
const BUYERS: usize = 9;
const MAX_WAITING: usize = 5;
const PASS: i64 = 8000;
const PATIENCE: i64 = 2000;
/// How long a seat outlasts its order, so that a reading of the stock shows the order first.
const SETTLING: i64 = 250;
/// How long a room that opens after its draw waits for the entrants to show their tickets.
const REGROUPING: i64 = 3000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Drawn(u64),
    Late(u64),
}

#[derive(Debug, PartialEq)]
enum Told {
    Position(Option<u64>),
    NewPass(i64),
    SamePass(i64),
    NotInLine,
    Full,
}

#[derive(Default)]
struct Model {
    /// Each buyer's place, and when their next poll is overdue.
    line: BTreeMap<Buyer, (Place, i64)>,
    absent: BTreeMap<Buyer, Place>,
    /// When the latest pass lapses, for all who have had one.
    passes: BTreeMap<Buyer, i64>,
    /// Until when each seat is taken.
    seats: BTreeMap<Buyer, i64>,
    opens_at: Option<i64>,
    next_look_for_absent: Option<i64>,
    read_at: i64,
    units: usize,
    free: usize,
    late_arrivals: u64,
    admitted: i64,
}

impl Model {
    fn in_order(&self) -> Vec<Buyer> {
        let mut buyers: Vec<_> = self.line.keys().cloned().collect();
        buyers.sort_by_key(|buyer| self.line[buyer].0);
        buyers
    }

    fn begin_round(&mut self, now: i64, is_drawn: bool, read_at: i64, units: usize) {
        let opens_at = *self.opens_at.get_or_insert(if is_drawn { now + REGROUPING } else { 0 });
        if read_at > self.read_at {
            self.seats.retain(|_, until| *until > read_at);
            (self.read_at, self.units) = (read_at, units);
        }
        let is_open = is_drawn && now >= opens_at;
        self.free = if is_open { self.units.saturating_sub(self.seats.len()) } else { 0 };
        self.next_look_for_absent = match self.next_look_for_absent {
            _ if self.free == 0 => None,
            None => Some(now + PATIENCE),
            Some(time) if now < time => Some(time),
            Some(_) => {
                self.pass_over_the_absent(now);
                Some(now + 1000)
            }
        };
    }

    fn pass_over_the_absent(&mut self, now: i64) {
        for buyer in self.in_order() {
            let (place, overdue_at) = self.line[&buyer];
            if overdue_at < now {
                self.line.remove(&buyer);
                if self.absent.len() < MAX_WAITING {
                    self.absent.insert(buyer, place);
                }
            }
        }
    }

    fn free_seat_by(&mut self, buyer: &Buyer, time: i64) {
        self.seats.entry(buyer.clone()).and_modify(|until| *until = time.min(*until));
    }

    /// `retry` is the wait that the script chose, since that is random.
    fn visit(
        &mut self,
        Visit { buyer, action }: &Visit,
        now: i64,
        is_drawn: bool,
        retry: i64,
    ) -> Told {
        let pass = self.passes.get(buyer).copied();
        match *action {
            QueueAction::Ordered => self.free_seat_by(buyer, now + SETTLING),
            QueueAction::Refused => self.free_seat_by(buyer, now + PATIENCE),
            QueueAction::Spent(lapses_at) => {
                if pass == Some(millis(lapses_at)) && self.place(buyer).is_none() {
                    self.free_seat_by(buyer, now + SETTLING);
                    self.passes.insert(buyer.clone(), 0);
                }
            }
            _ if pass > Some(now) => return Told::SamePass(pass.unwrap()),
            QueueAction::Look if self.line.contains_key(buyer) => {
                return self.position(buyer, is_drawn);
            }
            QueueAction::Look => {}
            QueueAction::Poll if pass.is_none() && self.place(buyer).is_none() => {}
            _ if self.place(buyer).is_none() && self.line.len() >= MAX_WAITING => {
                return Told::Full;
            }
            _ => return self.stand_in_line(buyer, *action, now, is_drawn, retry),
        }
        Told::NotInLine
    }

    fn place(&self, buyer: &Buyer) -> Option<Place> {
        self.line.get(buyer).map(|(place, _)| *place).or(self.absent.get(buyer).copied())
    }

    fn stand_in_line(
        &mut self,
        buyer: &Buyer,
        action: QueueAction,
        now: i64,
        is_drawn: bool,
        retry: i64,
    ) -> Told {
        let place = match (action, self.place(buyer)) {
            (QueueAction::Join(Some(number)), _) if !self.passes.contains_key(buyer) => {
                Place::Drawn(number)
            }
            (_, Some(place)) => place,
            (_, None) => {
                self.late_arrivals += 1;
                Place::Late(self.late_arrivals)
            }
        };
        self.absent.remove(buyer);
        self.line.insert(buyer.clone(), (place, now + retry + PATIENCE));
        if !self.in_order().iter().take(self.free).any(|it| it == buyer) {
            return self.position(buyer, is_drawn);
        }
        self.line.remove(buyer);
        self.passes.insert(buyer.clone(), now + PASS);
        self.seats.insert(buyer.clone(), now + PASS);
        (self.free, self.admitted) = (self.free - 1, self.admitted + 1);
        Told::NewPass(now + PASS)
    }

    fn position(&self, buyer: &Buyer, is_drawn: bool) -> Told {
        let ahead = self.in_order().iter().position(|it| it == buyer).unwrap();
        Told::Position(is_drawn.then_some(ahead.saturating_sub(self.free) as u64 + 1))
    }

    fn erase(&mut self, buyer: &Buyer) {
        self.line.remove(buyer);
        self.absent.remove(buyer);
        self.passes.remove(buyer);
        self.seats.remove(buyer);
    }

    fn census(&self, now: i64) -> [i64; 3] {
        let passes = self.seats.values().filter(|until| **until >= now).count();
        [self.line.len() as i64, passes as i64, self.admitted]
    }
}

fn time(millis: i64) -> Time {
    Time::from_micros(millis * 1000)
}

fn millis(time: Time) -> i64 {
    time.micros() / 1000
}

/// What a buyer was told, and how long to wait.
fn told(status: QueueStatus) -> (Told, i64) {
    match status {
        QueueStatus::Waiting { position, retry_seconds } => {
            (Told::Position(position), i64::from(retry_seconds) * 1000)
        }
        QueueStatus::Admitted { lapses_at, just_now: true } => {
            (Told::NewPass(millis(lapses_at)), 0)
        }
        QueueStatus::Admitted { lapses_at, .. } => (Told::SamePass(millis(lapses_at)), 0),
        QueueStatus::Unknown => (Told::NotInLine, 0),
        QueueStatus::Full => (Told::Full, 0),
    }
}

fn any_buyer(random: &mut StdRng) -> Buyer {
    format!("b{}", random.random_range(0..BUYERS)).parse().unwrap()
}

fn any_visit(random: &mut StdRng, draw: &Draw, model: &Model) -> Visit {
    let buyer = any_buyer(random);
    let pass = model.passes.get(&buyer).copied().unwrap_or_default();
    let action = match random.random_range(0..20) {
        0..6 if !draw.is_made => QueueAction::Join(Some(draw.number(&buyer))),
        0..2 => QueueAction::Join(Some(draw.number(&buyer))),
        2..6 => QueueAction::Join(None),
        6 | 7 => QueueAction::Look,
        8 => QueueAction::Ordered,
        9 => QueueAction::Refused,
        10 => QueueAction::Spent(time(pass)),
        11 => QueueAction::Spent(time(pass + 1)),
        _ => QueueAction::Poll,
    };
    Visit { buyer, action }
}

/// Returns the kinds of answer that were given, and `Absent` if anyone was passed over.
async fn run(redis: &redis_link::Redis, seed: u64) -> BTreeSet<String> {
    let settings = json!({
        "pass_seconds": PASS / 1000, "absent_seconds": PATIENCE / 1000, "max_waiting": MAX_WAITING,
    });
    let settings = serde_json::from_value(settings).unwrap();
    let (mut random, mut seen) = (StdRng::seed_from_u64(seed), BTreeSet::new());
    let (mut model, mut draw) = (Model::default(), Draw::new(seed.to_string(), false, true));
    let (mut now, mut units) = (1_000_000, 2);
    for step in 0..ROUNDS {
        // In quarters of a second, so that times often fall exactly on a deadline.
        now += 250 * random.random_range(0..6);
        draw.is_made = step >= seed as usize % 10;
        match random.random_range(0..100) {
            0..10 => units = random.random_range(0..4),
            10..14 => {
                let buyer = any_buyer(&mut random);
                waiting_room::erase(redis, &draw, &buyer).await.unwrap();
                model.erase(&buyer);
            }
            14 => {
                redis.delete(waiting_room::keys(&draw)).await.unwrap();
                model = Model::default();
            }
            _ => {}
        }
        // Replicas' readings of the stock differ in age.
        let read_at = now - 250 * random.random_range(0..3);
        let round = Round {
            draw: &draw,
            now: time(now),
            seconds_to_start: 0,
            units,
            stock: units,
            read_at: time(read_at),
            least_retry_seconds: 0,
            settings,
        };
        let count = random.random_range(0..5);
        let visits: Vec<_> = (0..count).map(|_| any_visit(&mut random, &draw, &model)).collect();
        let (statuses, _) = round.serve(redis, visits.iter()).await.unwrap();
        assert_eq!(statuses.len(), visits.len());

        model.begin_round(now, draw.is_made, read_at, units as usize);
        for (visit, (answer, retry)) in visits.iter().zip(statuses.into_iter().map(told)) {
            let expected = model.visit(visit, now, draw.is_made, retry);
            assert_eq!(
                answer, expected,
                "seed {seed}, step {step}: {} {:?}",
                visit.buyer, visit.action
            );
            seen.extend(format!("{answer:?}").split('(').next().map(String::from));
        }
        let Census { waiting, passes, admitted } =
            Census::take(redis, &draw, time(now)).await.unwrap();
        assert_eq!([waiting, passes, admitted], model.census(now), "seed {seed}, step {step}");
        seen.extend((!model.absent.is_empty()).then(|| "Absent".into()));
    }
    seen
}

#[tokio::test]
async fn the_script_answers_every_visit_as_the_model_does() {
    let home = tempfile::tempdir().unwrap();
    let server = Redis::launch(home.path(), &[]).unwrap();
    let redis = server.url().parse::<RedisServer>().unwrap().connect();
    let runs = futures_util::future::join_all((0..RUNS).map(|seed| run(&redis, seed))).await;
    let seen: BTreeSet<_> = runs.iter().flatten().map(String::as_str).collect();
    assert_eq!(seen, ["Absent", "Full", "NewPass", "NotInLine", "Position", "SamePass"].into());
}
