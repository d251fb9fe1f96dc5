//! A sale as the crowd meets it: what is on offer, and the draw that orders its waiting room.

use serde::Serialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{Buyer, Item, Listing, Sale, SaleState, Sku, Time};

/// A sale and its items, true at `now`.
#[derive(Debug)]
pub struct Storefront {
    pub now: Time,
    pub sale: Sale,
    /// In SKU order.
    pub items: Vec<Item>,
    /// Present if the sale has a waiting room.
    pub draw: Option<Draw>,
}

impl Storefront {
    pub fn listings(&self) -> impl Iterator<Item = Listing<'_>> {
        self.items.iter().map(|item| Listing { item, sale: Some(&self.sale) })
    }

    pub fn has(&self, sku: &Sku) -> bool {
        self.items.binary_search_by(|item| item.sku.cmp(sku)).is_ok()
    }

    /// The units that could be ordered now.
    pub fn units_on_offer(&self) -> i64 {
        self.units(|listing| listing.state(self.now) == SaleState::Open)
    }

    /// The units that could be ordered if every item were open.
    pub fn units_in_stock(&self) -> i64 {
        self.units(|_| true)
    }

    fn units(&self, counts: impl Fn(&Listing) -> bool) -> i64 {
        let available = self.listings().filter(counts).map(|listing| listing.item.available);
        available.fold(0, i64::saturating_add).min(self.sale.remaining_capacity())
    }

    /// Whether there is nothing to wait for but a restock. Before the start, stock may be to come.
    pub fn is_sold_out(&self) -> bool {
        let gone =
            |listing: Listing| listing.is_sold_out() || listing.state(self.now) == SaleState::Ended;
        self.now >= self.sale.starts_at && self.listings().all(gone)
    }

    /// When the sale's state will next change by itself.
    pub fn next_change(&self) -> Option<Time> {
        [Some(self.sale.starts_at), self.sale.ends_at]
            .into_iter()
            .flatten()
            .find(|at| *at > self.now)
    }
}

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

    /// A buyer's place in the shuffle: 48 bits, which a Redis score holds exactly. Lowest is first.
    pub fn number(&self, buyer: &Buyer) -> u64 {
        let hash = Sha256::new().chain_update(&self.seed).chain_update(":").chain_update(&**buyer);
        hash.finalize()[..6].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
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
