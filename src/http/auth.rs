//! Who may call what. A handler states it by the type of its first argument.

use std::future::{Ready, ready};

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::header};
use sha2::{Digest, Sha256};
use subtle::{ConditionallySelectable, ConstantTimeEq};

use super::State;
use crate::{
    domain::{Code, Problem},
    settings::Settings,
};

const ADMIN: u8 = 1;
const SHOP: u8 = 2;
const VIEWER: u8 = 4;
const METRICS: u8 = 8;

pub type Admin = Role<ADMIN>;
/// Reads under `/v1/admin`.
pub type Inspector = Role<{ ADMIN | VIEWER }>;
pub type Shop = Role<{ ADMIN | SHOP }>;
pub type Reader = Role<{ ADMIN | SHOP | VIEWER }>;
pub type Scraper = Role<{ ADMIN | VIEWER | METRICS }>;

/// Proof that the caller has one of the `ALLOWED` roles.
pub struct Role<const ALLOWED: u8>;

impl<const ALLOWED: u8> FromRequest for Role<ALLOWED> {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(match bearer(request).map_or(0, |token| State::of(request).tokens.role(token)) {
            0 => Err(Code::Unauthorized.because("Send a valid token as `Authorization: Bearer`.")),
            role if role & ALLOWED == 0 => {
                Err(Code::Forbidden.because("This token may not do this."))
            }
            _ => Ok(Self),
        })
    }
}

fn bearer(request: &HttpRequest) -> Option<&[u8]> {
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then_some(token.trim_ascii())
}

/// Digests are compared, all of them, so that timing shows neither a token's text nor its length.
pub struct Tokens(Vec<([u128; 2], u8)>);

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
        Self(tokens.collect())
    }

    /// Zero for an unknown token.
    fn role(&self, token: &[u8]) -> u8 {
        let sent = digest(token);
        let pick = |found, (known, role): &([u128; 2], u8)| {
            u8::conditional_select(&found, role, known.ct_eq(&sent))
        };
        self.0.iter().fold(0, pick)
    }
}

fn digest(token: &[u8]) -> [u128; 2] {
    let digest = Sha256::digest(token);
    let (halves, _) = digest.as_chunks();
    [u128::from_ne_bytes(halves[0]), u128::from_ne_bytes(halves[1])]
}
