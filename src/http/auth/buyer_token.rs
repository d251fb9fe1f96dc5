//! Buyer tokens: JWTs that the shop signs, so that a browser can call us for one buyer.

use std::sync::Arc;

use jiff::Timestamp;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::{Error, ErrorKind},
};
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    domain::{Buyer, Code, Id, Ledger, Order, Outcome, Problem, Sku, Verdict},
    settings::Secrets,
};

pub struct Verifier {
    keys: Vec<DecodingKey>,
    validation: Validation,
}

impl Verifier {
    pub fn new(secrets: &Secrets) -> Self {
        let key = |secret: &str| DecodingKey::from_secret(secret.as_bytes());
        let keys = secrets.iter().map(|secret| key(secret).expect("no secret is empty")).collect();
        // `check` sees to the claims. The library rounds times to seconds, so it would refuse a
        // token whose `nbf` is a moment ago.
        let validation = Validation {
            required_spec_claims: Default::default(),
            validate_exp: false,
            validate_aud: false,
            ..Validation::new_for_family(AlgorithmFamily::Hmac)
        };
        Self { keys, validation }
    }

    /// `None` for what is not shaped like a JWT.
    pub fn verify(&self, token: &[u8]) -> Option<Result<BuyerToken, Problem>> {
        let refuse = |fault| Code::Unauthorized.because(format!("The buyer token {fault}."));
        let is_jwt = token.iter().filter(|byte| **byte == b'.').count() == 2;
        is_jwt.then(|| self.decode(token).and_then(check).map_err(refuse))
    }

    fn decode(&self, token: &[u8]) -> Result<Claims, String> {
        for key in &self.keys {
            match jsonwebtoken::decode(token, key, &self.validation) {
                Ok(decoded) => return Ok(decoded.claims),
                Err(error) if *error.kind() == ErrorKind::InvalidSignature => {}
                Err(error) => return Err(self.explain(token, &error)),
            }
        }
        Err("is not signed with this server's STOCKADE_BUYER_SECRET".into())
    }

    /// The library's errors do not say what is wrong with a header.
    fn explain(&self, token: &[u8], error: &Error) -> String {
        let header = jsonwebtoken::decode_header(token).ok();
        match header.filter(|header| self.validation.algorithms.contains(&header.alg)) {
            None => "needs a header whose `alg` is HS256, HS384 or HS512".into(),
            Some(Header { crit: Some(_), .. }) => {
                "has a `crit`, and no extension is understood".into()
            }
            Some(_) => format!("is not valid: {error}"),
        }
    }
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

fn check(claims: Claims) -> Result<BuyerToken, String> {
    let now = Timestamp::now().as_duration().as_secs_f64();
    let faults = [
        (claims.exp <= now, "has expired"),
        (claims.nbf.is_some_and(|nbf| nbf > now), "is not valid yet"),
        (claims.aud.is_some(), "has an `aud`, so it is for another service"),
    ];
    match faults.into_iter().find(|(is_so, _)| *is_so) {
        Some((_, fault)) => Err(fault.into()),
        None => Ok(BuyerToken { buyer: claims.sub, skus: claims.skus }),
    }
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
    pub fn order(&self, id: Id, ledger: &Ledger) -> Result<Arc<Order>, Problem> {
        let order = ledger.order(id)?;
        if order.buyer != self.buyer {
            return Err(Problem::not_found("order"));
        }
        order.lines.iter().try_for_each(|line| self.check_sku(&line.sku))?;
        ledger.check_token_covers_order(order)?;
        let mut order = order.clone();
        hide_metadata(&mut order);
        Ok(order)
    }
}

fn hide_metadata(order: &mut Arc<Order>) {
    if order.metadata.is_some() {
        Arc::make_mut(order).metadata = None;
    }
}

/// Takes out what is the shop's business: its metadata, and stock counts.
pub fn redact(verdict: Verdict) -> Verdict {
    let mut outcome =
        verdict.map_err(|problem| problem.with(|details| details.available = None))?;
    if let Outcome::Order { order, .. } = &mut outcome {
        hide_metadata(order);
    }
    Ok(outcome)
}
