//! Buyer tokens: JWTs that the shop signs, so that a browser can call us for one buyer.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use sha2::Sha256;

use crate::{
    domain::{Buyer, Code, Id, Needs, Order, Outcome, Problem, Sku, Verdict},
    postgres::Store,
    settings::Secrets,
};

/// Knows HS256 alone, and parses nothing until the signature has been checked. A general library
/// prepares the key anew for each token and parses its claims twice, which every poll would pay for.
pub struct Verifier(Vec<Hmac<Sha256>>);

impl Verifier {
    pub fn new(secrets: &Secrets) -> Self {
        let keys = secrets.iter().map(|secret| Hmac::new_from_slice(secret.as_bytes()));
        Self(keys.map(|key| key.expect("HMAC takes a key of any length")).collect())
    }

    /// `None` unless it is signed with a buyer secret.
    pub fn verify(&self, token: &[u8]) -> Option<Result<BuyerToken, Problem>> {
        let (signed, signature) = str::from_utf8(token).ok()?.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        let signs =
            |key: &Hmac<_>| key.clone().chain_update(signed).verify_slice(&signature).is_ok();
        let refuse = |fault| Code::Unauthorized.because(format!("The buyer token {fault}."));
        self.0.iter().any(signs).then(|| read(header, claims).map_err(refuse))
    }
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    crit: Option<IgnoredAny>,
}

/// Times are seconds since 1970, and may have a fraction.
#[derive(Deserialize)]
struct Claims {
    sub: Buyer,
    exp: f64,
    nbf: Option<f64>,
    aud: Option<IgnoredAny>,
    skus: Option<Vec<Sku>>,
}

fn read(header: &str, claims: &str) -> Result<BuyerToken, String> {
    let (header, claims): (Header, Claims) = (part(header)?, part(claims)?);
    let now = Timestamp::now().as_duration().as_secs_f64();
    let faults = [
        (header.alg != "HS256", "must have the `alg` HS256"),
        (header.crit.is_some(), "has a `crit`, and no extension is understood"),
        (claims.exp <= now, "has expired"),
        (claims.nbf.is_some_and(|nbf| nbf > now), "is not valid yet"),
        (claims.aud.is_some(), "has an `aud`, so it is for another service"),
    ];
    match faults.into_iter().find(|(is_so, _)| *is_so) {
        Some((_, fault)) => Err(fault.into()),
        None => Ok(BuyerToken { buyer: claims.sub, skus: claims.skus }),
    }
}

fn part<T: DeserializeOwned>(encoded: &str) -> Result<T, String> {
    let json = BASE64.decode(encoded).map_err(|fault| format!("is not base64url: {fault}"))?;
    serde_json::from_slice(&json).map_err(|fault| format!("is not valid: {fault}"))
}

pub struct BuyerToken {
    pub buyer: Buyer,
    /// If present, the only items that it is good for.
    pub skus: Option<Vec<Sku>>,
}

impl BuyerToken {
    /// A request may name the token's buyer again, but no other.
    pub fn check_buyer(&self, named: Option<&Buyer>) -> Result<(), Problem> {
        match named.is_none_or(|named| *named == self.buyer) {
            true => Ok(()),
            false => Err(Code::Forbidden.because("This token is for another buyer.")),
        }
    }

    pub fn check_sku(&self, sku: &Sku) -> Result<(), Problem> {
        match self.skus.as_ref().is_none_or(|skus| skus.contains(sku)) {
            true => Ok(()),
            false => Err(Code::Forbidden.because("This token is not for this item.").about(sku)),
        }
    }

    /// An order that it may read and cancel. Another buyer's is answered as one that does not exist.
    pub async fn order(&self, id: Id, store: &Store) -> Result<Order, Problem> {
        let order = store.order(id).await?;
        if order.buyer != self.buyer {
            return Err(Problem::not_found("order"));
        }
        let skus: Vec<_> = order.lines.iter().map(|line| line.sku.clone()).collect();
        skus.iter().try_for_each(|sku| self.check_sku(sku))?;
        store
            .snapshot(&Needs { skus, ..Needs::default() })
            .await?
            .check_token_covers_order(&order)?;
        Ok(Order { metadata: None, ..order })
    }
}

/// Takes out what is the shop's business: its metadata, and stock counts.
pub fn redact(verdict: Verdict) -> Verdict {
    let mut outcome =
        verdict.map_err(|problem| problem.with(|details| details.available = None))?;
    if let Outcome::Order { order, .. } = &mut outcome
        && order.metadata.is_some()
    {
        Arc::make_mut(order).metadata = None;
    }
    Ok(outcome)
}
