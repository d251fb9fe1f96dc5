//! Which role a request's token has.

use actix_web::{HttpRequest, http::header, web::Data};
use sha2::{Digest, Sha256};
use subtle::{ConditionallySelectable, ConstantTimeEq};

use super::buyer_token::{BuyerToken, Verifier};
use crate::{
    domain::{Code, Problem},
    settings::Settings,
};

pub const ADMIN: u8 = 1;
pub const SHOP: u8 = 2;
pub const VIEWER: u8 = 4;
pub const METRICS: u8 = 8;
pub const BUYER: u8 = 16;

pub struct Tokens {
    /// All are compared, so that timing shows neither a token's text nor its length.
    digests: Vec<([u128; 2], u8)>,
    buyers: Verifier,
}

impl Tokens {
    pub fn new(settings: &Settings) -> Self {
        let roles = [
            (&settings.admin_token, ADMIN),
            (&settings.shop_token, SHOP),
            (&settings.viewer_token, VIEWER),
            (&settings.metrics_token, METRICS),
        ];
        let tokens = roles.into_iter().flat_map(|(tokens, role)| {
            tokens.iter().map(move |token| (digest(token.as_bytes()), role))
        });
        Self { digests: tokens.collect(), buyers: Verifier::new(&settings.buyer_secret) }
    }

    /// Zero for a token that is not in the settings.
    fn role(&self, token: &[u8]) -> u8 {
        let sent = digest(token);
        let pick = |found, (known, role): &([u128; 2], u8)| {
            u8::conditional_select(&found, role, known.ct_eq(&sent))
        };
        self.digests.iter().fold(0, pick)
    }
}

/// The caller's role and, for a buyer, what its token says.
pub fn identify(request: &HttpRequest) -> Result<(u8, Option<BuyerToken>), Problem> {
    let unknown = || Code::Unauthorized.because("Send a valid token as `Authorization: Bearer`.");
    let tokens = request.app_data::<Data<Tokens>>().expect("every app is given the tokens");
    let sent = bearer(request).ok_or_else(unknown)?;
    // A token in the settings may look like a JWT too.
    let refusal = match tokens.buyers.verify(sent) {
        Some(Ok(token)) => return Ok((BUYER, Some(token))),
        Some(Err(refusal)) => Some(refusal),
        None => None,
    };
    match tokens.role(sent) {
        0 => Err(refusal.unwrap_or_else(unknown)),
        role => Ok((role, None)),
    }
}

fn bearer(request: &HttpRequest) -> Option<&[u8]> {
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then_some(token.trim_ascii())
}

fn digest(token: &[u8]) -> [u128; 2] {
    let digest = Sha256::digest(token);
    let (halves, _) = digest.as_chunks();
    [u128::from_ne_bytes(halves[0]), u128::from_ne_bytes(halves[1])]
}
