//! Who may call what. A handler states it by the type of its first argument.

pub mod buyer_token;

use std::future::{Ready, ready};

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::header};
use futures_util::future::{Either, LocalBoxFuture};
use sha2::{Digest, Sha256};
use subtle::{ConditionallySelectable, ConstantTimeEq};

use self::buyer_token::{BuyerToken, Verifier};
use super::{State, crowd::WorkerRedis};
use crate::{
    domain::{Buyer, Code, Problem},
    rate_limit::Subject,
    settings::Settings,
};

const ADMIN: u8 = 1;
const SHOP: u8 = 2;
const VIEWER: u8 = 4;
const METRICS: u8 = 8;
const BUYER: u8 = 16;

pub type Admin = Role<ADMIN>;
/// Reads under `/v1/admin`.
pub type Inspector = Role<{ ADMIN | VIEWER }>;
pub type Shop = Role<{ ADMIN | SHOP }>;
pub type Reader = Role<{ ADMIN | SHOP | VIEWER }>;
pub type Scraper = Role<{ ADMIN | VIEWER | METRICS }>;
pub type ShopOrBuyer = Caller<{ ADMIN | SHOP | BUYER }>;
pub type ReaderOrBuyer = Caller<{ ADMIN | SHOP | VIEWER | BUYER }>;

/// Proof that the caller has one of the `ALLOWED` roles.
pub struct Role<const ALLOWED: u8>;

impl<const ALLOWED: u8> FromRequest for Role<ALLOWED> {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Caller::<ALLOWED>::identify(request).map(|_| Self))
    }
}

/// The same for a route that browsers may call. A buyer has also passed the rate limit.
pub struct Caller<const ALLOWED: u8> {
    role: u8,
    token: Option<BuyerToken>,
}

impl<const ALLOWED: u8> Caller<ALLOWED> {
    fn identify(request: &HttpRequest) -> Result<Self, Problem> {
        let unknown =
            || Code::Unauthorized.because("Send a valid token as `Authorization: Bearer`.");
        let (tokens, sent) = (&State::of(request).tokens, bearer(request).ok_or_else(unknown)?);
        let (role, token) = match tokens.buyers.verify(sent) {
            Some(token) => (BUYER, Some(token?)),
            None => (tokens.role(sent), None),
        };
        match role & ALLOWED {
            _ if role == 0 => Err(unknown()),
            0 => Err(Code::Forbidden.because("This token may not do this.")),
            _ => Ok(Self { role, token }),
        }
    }

    /// The buyer token, if that is what was sent.
    pub fn token(&self) -> Option<&BuyerToken> {
        self.token.as_ref()
    }

    pub fn is_viewer(&self) -> bool {
        self.role == VIEWER
    }

    /// Whom the request is for, given the buyer that it names.
    pub fn buyer(&self, named: Option<Buyer>) -> Result<Buyer, Problem> {
        match &self.token {
            Some(token) => token.check_buyer(named.as_ref()).map(|()| token.buyer.clone()),
            None => named.ok_or_else(|| Problem::invalid("buyer", "is required")),
        }
    }
}

/// Only a caller whose rate limit takes waiting for pays for a box.
type Limited<T> = Either<Ready<Result<T, Problem>>, LocalBoxFuture<'static, Result<T, Problem>>>;

impl<const ALLOWED: u8> FromRequest for Caller<ALLOWED> {
    type Error = Problem;
    type Future = Limited<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        match Self::identify(request) {
            Ok(Self { role, token: Some(token) })
                if !WorkerRedis::of(request)
                    .limits
                    .allows_at_once(Subject::Buyer(&token.buyer)) =>
            {
                let request = request.clone();
                Either::Right(Box::pin(async move {
                    WorkerRedis::of(&request).limits.check(Subject::Buyer(&token.buyer)).await?;
                    Ok(Self { role, token: Some(token) })
                }))
            }
            other => Either::Left(ready(other)),
        }
    }
}

/// Needs no token. Without a valid one, the caller has passed the rate limit of its address.
pub struct Anyone;

impl FromRequest for Anyone {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let caller = Caller::<{ u8::MAX }>::identify(&request);
            let subject = match caller.as_ref().map(Caller::token) {
                Ok(None) => return Ok(Self),
                Ok(Some(token)) => Subject::Buyer(&token.buyer),
                Err(_) => State::of(&request).crowd.address(&request),
            };
            WorkerRedis::of(&request).limits.check(subject).await.map(|()| Self)
        })
    }
}

fn bearer(request: &HttpRequest) -> Option<&[u8]> {
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then_some(token.trim_ascii())
}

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

    /// Zero for an unknown token.
    fn role(&self, token: &[u8]) -> u8 {
        let sent = digest(token);
        let pick = |found, (known, role): &([u128; 2], u8)| {
            u8::conditional_select(&found, role, known.ct_eq(&sent))
        };
        self.digests.iter().fold(0, pick)
    }
}

fn digest(token: &[u8]) -> [u128; 2] {
    let digest = Sha256::digest(token);
    let (halves, _) = digest.as_chunks();
    [u128::from_ne_bytes(halves[0]), u128::from_ne_bytes(halves[1])]
}
