//! Passes and tickets: signed, so that checking one takes neither Redis nor PostgreSQL.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::draw::Draw;
use crate::domain::{Buyer, Pass, SaleId, Time};

const TAG_BYTES: usize = 16;

pub struct Signer(Hmac<Sha256>);

impl Signer {
    pub fn new(secret: &[u8]) -> Self {
        Self(Hmac::new_from_slice(secret).expect("HMAC takes a key of any length"))
    }

    /// Lets `buyer` order in `sale` until `lapses_at`.
    pub fn pass(&self, sale: &SaleId, buyer: &Buyer, lapses_at: Time) -> String {
        let terms = [&lapses_at.micros().to_be_bytes(), sale.as_bytes()].concat();
        let tag = self.mac("pass", buyer, &terms).finalize().into_bytes();
        BASE64.encode([&tag[..TAG_BYTES], &terms].concat())
    }

    /// What `pass` says, if it is this buyer's, genuine and current.
    pub fn admits(&self, pass: &str, buyer: &Buyer, now: Time) -> Option<Pass> {
        let bytes = BASE64.decode(pass).ok()?;
        let (tag, terms) = bytes.split_at_checked(TAG_BYTES)?;
        self.mac("pass", buyer, terms).verify_truncated_left(tag).ok()?;
        let (lapses_at, sale) = terms.split_first_chunk()?;
        let sale = str::from_utf8(sale).ok()?.parse().ok()?;
        let lapses_at = Time::from_micros(i64::from_be_bytes(*lapses_at));
        (now < lapses_at).then_some(Pass { sale, lapses_at })
    }

    /// Proves that `buyer` joined in time for the draw.
    pub fn ticket(&self, draw: &Draw, buyer: &Buyer) -> String {
        let tag = self.mac("ticket", buyer, draw.room().as_bytes()).finalize().into_bytes();
        BASE64.encode(&tag[..TAG_BYTES])
    }

    pub fn is_ticket(&self, ticket: &str, draw: &Draw, buyer: &Buyer) -> bool {
        let mac = self.mac("ticket", buyer, draw.room().as_bytes());
        let genuine =
            |tag: Vec<u8>| tag.len() == TAG_BYTES && mac.verify_truncated_left(&tag).is_ok();
        BASE64.decode(ticket).is_ok_and(genuine)
    }

    /// A buyer has no NUL in it, so the parts cannot be taken for others.
    fn mac(&self, purpose: &str, buyer: &Buyer, terms: &[u8]) -> Hmac<Sha256> {
        let parts = [purpose.as_bytes(), b"\0", buyer.as_bytes(), b"\0", terms];
        parts.into_iter().fold(self.0.clone(), Mac::chain_update)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buyer(id: &str) -> Buyer {
        id.parse().unwrap()
    }

    #[test]
    fn a_pass_is_good_for_one_buyer_until_it_lapses() {
        let (signer, sale, at) = (Signer::new(b"one"), "drop".parse().unwrap(), Time::from_micros);
        let pass = signer.pass(&sale, &buyer("a"), at(100));
        assert_eq!(
            signer.admits(&pass, &buyer("a"), at(99)),
            Some(Pass { sale, lapses_at: at(100) })
        );
        assert_eq!(signer.admits(&pass, &buyer("a"), at(100)), None);
        assert_eq!(signer.admits(&pass, &buyer("b"), at(99)), None);
        assert_eq!(Signer::new(b"two").admits(&pass, &buyer("a"), at(99)), None);
        for length in 0..pass.len() {
            assert_eq!(signer.admits(&pass[..length], &buyer("a"), at(99)), None);
        }
    }

    #[test]
    fn a_ticket_is_good_for_one_buyer_in_one_draw() {
        let (signer, draw) = (Signer::new(b"one"), |seed: &str| Draw::new(seed.into(), true, true));
        let ticket = signer.ticket(&draw("x"), &buyer("a"));
        assert!(signer.is_ticket(&ticket, &draw("x"), &buyer("a")));
        assert!(!signer.is_ticket(&ticket, &draw("y"), &buyer("a")));
        assert!(!signer.is_ticket(&ticket, &draw("x"), &buyer("b")));
        assert!(!signer.is_ticket(&ticket[..4], &draw("x"), &buyer("a")));
    }
}
