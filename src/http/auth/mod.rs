//! Who may call what. A handler states it by the type of its first argument.

pub mod buyer_token;
pub mod tokens;

use std::future::{Ready, ready};

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::header::AUTHORIZATION};
use futures_util::future::{Either, LocalBoxFuture};

use self::{
    buyer_token::BuyerToken,
    tokens::{ADMIN, BUYER, METRICS, SHOP, VIEWER},
};
use super::{State, crowd::WorkerRedis};
use crate::{
    domain::{Buyer, Code, Problem},
    postgres::Store,
    rate_limit::{Decision, Subject},
};

pub type Admin = Role<ADMIN>;
/// Reads under `/v1/admin`.
pub type Inspector = Role<{ ADMIN | VIEWER }>;
pub type Shop = Role<{ ADMIN | SHOP }>;
pub type Reader = Role<{ ADMIN | SHOP | VIEWER }>;
pub type Scraper = Role<{ ADMIN | VIEWER | METRICS }>;
pub type ShopOrBuyer = Caller<{ ADMIN | SHOP | BUYER }>;
pub type ReaderOrBuyer = Caller<{ ADMIN | SHOP | VIEWER | BUYER }>;

/// Proof that the caller has one of the `ALLOWED` roles.
pub struct Role<const ALLOWED: u8> {
    pub store: Store,
}

impl<const ALLOWED: u8> FromRequest for Role<ALLOWED> {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let caller = Caller::<ALLOWED>::identify(request);
        ready(caller.map(|caller| Self { store: caller.store(State::of(request)).clone() }))
    }
}

/// The same for a route that browsers may call. A buyer has also passed the rate limit.
pub struct Caller<const ALLOWED: u8> {
    role: u8,
    token: Option<BuyerToken>,
}

impl<const ALLOWED: u8> Caller<ALLOWED> {
    fn identify(request: &HttpRequest) -> Result<Self, Problem> {
        let (role, token) = tokens::identify(request)?;
        match role & ALLOWED {
            0 => Err(Code::Forbidden.because("This token may not do this.")),
            _ => Ok(Self { role, token }),
        }
    }

    /// The buyer token, if that is what was sent.
    pub fn token(&self) -> Option<&BuyerToken> {
        self.token.as_ref()
    }

    pub fn is_operator(&self) -> bool {
        self.role & (ADMIN | VIEWER) != 0
    }

    /// Operators have connections of their own, which no flood of other requests can use up.
    pub fn store<'a>(&self, state: &'a State) -> &'a Store {
        if self.is_operator() { &state.operator_store } else { &state.shop_store }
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

/// Ready at once, with no allocation, unless the rate limit has to ask Redis.
type Limited<T> = Either<Ready<Result<T, Problem>>, LocalBoxFuture<'static, Result<T, Problem>>>;

impl<const ALLOWED: u8> FromRequest for Caller<ALLOWED> {
    type Error = Problem;
    type Future = Limited<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let caller = Self::identify(request);
        match caller.as_ref().map(Self::token) {
            Ok(Some(token)) => {
                let decision = WorkerRedis::of(request).limits.count(Subject::Buyer(&token.buyer));
                limited(decision, caller)
            }
            _ => Either::Left(ready(caller)),
        }
    }
}

fn limited<T: 'static>(decision: Decision, caller: Result<T, Problem>) -> Limited<T> {
    match decision {
        Decision::Made(verdict) => Either::Left(ready(verdict.and(caller))),
        Decision::Pending(verdict) => Either::Right(Box::pin(async { verdict.await.and(caller) })),
    }
}

/// Needs no token. Without a valid one, the caller has passed the rate limit of its address.
pub struct Anyone;

impl FromRequest for Anyone {
    type Error = Problem;
    type Future = Limited<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let has_token = request.headers().contains_key(AUTHORIZATION);
        let caller = has_token.then(|| tokens::identify(request).ok()).flatten();
        let subject = match &caller {
            Some((_, None)) => return Either::Left(ready(Ok(Self))),
            Some((_, Some(token))) => Subject::Buyer(&token.buyer),
            None => State::of(request).crowd.address(request),
        };
        limited(WorkerRedis::of(request).limits.count(subject), Ok(Self))
    }
}
