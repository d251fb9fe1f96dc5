//! What orders are indexed by, in place of their buyer and key.

use sha2::{Digest, Sha256};

/// 128 bits of SHA-256. Buyers and keys are long and random, so an index on their text is four
/// times the size and misses the processor's caches; that index is the largest cost of an order.
/// The `stockade.fingerprint` SQL function computes the same, and neither may ever change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    /// Of the buyer alone, so that one buyer's orders lie together.
    pub buyer: i64,
    /// Of the buyer and the key.
    pub key: i64,
}

impl Fingerprint {
    pub fn of(buyer: &str, key: &str) -> Self {
        let first_bits = |hasher: Sha256| i64::from_be_bytes(hasher.finalize().as_chunks().0[0]);
        let buyer = Sha256::new_with_prefix(buyer);
        // Neither may hold a control character, so no two pairs join to the same text.
        let key = buyer.clone().chain_update("\n").chain_update(key);
        Self { buyer: first_bits(buyer), key: first_bits(key) }
    }
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;

    #[test]
    fn it_is_the_start_of_the_published_digest() {
        assert_eq!(Fingerprint::of("abc", "").buyer, 0xba78_16bf_8f01_cfea_u64 as i64);
    }
}
