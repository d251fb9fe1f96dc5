//! Buyer tokens: JWTs that the shop signs, so that a browser can call us for one buyer.

use std::sync::Arc;

use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind};
use serde::Deserialize;

use crate::{
    domain::{Buyer, Code, Order, Outcome, Problem, Sku, Verdict},
    settings::Secrets,
};

pub struct Verifier {
    keys: Vec<DecodingKey>,
    validation: Validation,
}

impl Verifier {
    pub fn new(secrets: &Secrets) -> Self {
        let mut validation = Validation::new(Algorithm::HS256);
        (validation.leeway, validation.validate_nbf) = (0, true);
        let keys = secrets
            .iter()
            .map(|secret| DecodingKey::from_secret(secret.as_bytes()).expect("no secret is empty"));
        Self { keys: keys.collect(), validation }
    }

    /// `None` unless it is signed with a buyer secret.
    pub fn verify(&self, token: &[u8]) -> Option<Result<BuyerToken, Problem>> {
        let refuse = |fault| Err(Code::Unauthorized.because(format!("The buyer token {fault}.")));
        self.keys.iter().find_map(|key| {
            let error = match jsonwebtoken::decode(token, key, &self.validation) {
                Ok(token) => return Some(Ok(token.claims)),
                Err(error) => error,
            };
            Some(match error.kind() {
                ErrorKind::ExpiredSignature => refuse("has expired".into()),
                ErrorKind::ImmatureSignature => refuse("is not valid yet".into()),
                ErrorKind::InvalidAudience => {
                    refuse("has an `aud`, so it is for another service".into())
                }
                ErrorKind::MissingRequiredClaim(claim) => refuse(format!("needs `{claim}`")),
                ErrorKind::Json(fault) if fault.is_data() => {
                    refuse(format!("is not valid: {fault}"))
                }
                _ => return None,
            })
        })
    }
}

#[derive(Deserialize)]
pub struct BuyerToken {
    #[serde(rename = "sub")]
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

    /// Another buyer's order is answered exactly as one that does not exist.
    pub fn check_order(&self, order: &Order) -> Result<(), Problem> {
        if order.buyer != self.buyer {
            return Err(Problem::not_found("order"));
        }
        if order.sale.is_none() {
            return Err(Code::Forbidden.because("A buyer token is only for orders in a sale."));
        }
        order.lines.iter().try_for_each(|line| self.check_sku(&line.sku))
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
