//! The draw, which orders those who join a waiting room before its sale starts.

use serde::Serialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::{
    domain::{Buyer, Sale, Time},
    postgres::StoredDraw,
};

/// Shuffles those who join before the start.
#[derive(Debug)]
pub struct Draw {
    seed: String,
    seed_hash: String,
    /// The start has come, so the seed is public and arrivals are no longer shuffled.
    pub is_made: bool,
    /// The room was open before the start, so someone may hold a place from the shuffle.
    pub had_entrants: bool,
}

/// What anyone may know of a draw.
#[derive(Debug, Serialize, ToSchema)]
pub struct Commitment<'a> {
    /// The SHA-256 of `seed`, in hexadecimal.
    pub seed_hash: &'a str,
    /// Null until the start. Early joiners stand in the order of the SHA-256 of `seed:buyer`.
    pub seed: Option<&'a str>,
}

impl Draw {
    pub fn new(seed: String, is_made: bool, had_entrants: bool) -> Self {
        let seed_hash = Sha256::digest(&seed).iter().map(|byte| format!("{byte:02x}")).collect();
        Self { seed, seed_hash, is_made, had_entrants }
    }

    pub fn commitment(&self) -> Commitment<'_> {
        Commitment { seed_hash: &self.seed_hash, seed: self.is_made.then_some(&self.seed) }
    }

    /// Tells this room from any other, also from that of a deleted sale with the same id.
    pub fn room(&self) -> &str {
        &self.seed_hash[..32]
    }

    /// Whether someone who joins at `now` is shuffled. A ticket proves an earlier join that was.
    pub fn is_eligible(&self, sale: &Sale, now: Time, has_ticket: bool) -> bool {
        has_ticket || !self.is_made && !sale.has_started(now)
    }

    /// A buyer's place in the shuffle: 48 bits, which a Redis score holds exactly. Lowest is first.
    pub fn number(&self, buyer: &Buyer) -> u64 {
        let hash = Sha256::new().chain_update(&self.seed).chain_update(":").chain_update(&**buyer);
        hash.finalize()[..6].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
    }
}

impl From<StoredDraw> for Draw {
    fn from(stored: StoredDraw) -> Self {
        Self::new(stored.seed, stored.is_made, stored.had_entrants)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(seed: usize) -> Draw {
        Draw::new(format!("{seed:064x}"), false, true)
    }

    /// Pearson's statistic for how often each of 5 buyers' 120 orders comes up in 12,000 draws.
    fn unevenness(number: impl Fn(&Draw, &Buyer) -> u64) -> f64 {
        let buyers = ["1", "2", "10", "a", "zzzzzzzzzzzz"].map(|id| id.parse::<Buyer>().unwrap());
        let mut counts = std::collections::HashMap::new();
        for draw in (0..12_000).map(draw) {
            let mut line = buyers.clone();
            line.sort_by_cached_key(|buyer| number(&draw, buyer));
            *counts.entry(line).or_insert(0.0) += 1.0;
        }
        counts.values().map(|count| count * count / 100.0).sum::<f64>() - 12_000.0
    }

    /// Exceeded once in a thousand by chance, with 119 degrees of freedom.
    const CRITICAL: f64 = 172.4;

    #[test]
    fn every_order_of_the_line_is_equally_likely() {
        assert!(unevenness(Draw::number) < CRITICAL);
    }

    #[test]
    fn a_draw_that_slightly_favours_short_ids_would_be_noticed() {
        let biased = |draw: &Draw, buyer: &Buyer| draw.number(buyer) + ((buyer.len() as u64) << 41);
        assert!(unevenness(biased) > CRITICAL);
    }

    #[test]
    fn the_seed_is_kept_until_the_draw_is_made() {
        assert_eq!(draw(1).commitment().seed, None);
        assert_eq!(Draw::new("abc".into(), true, true).commitment().seed, Some("abc"));
    }
}
