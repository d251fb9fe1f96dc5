//! The public view of a sale: no token, no counts, and the same bytes for everyone.

use actix_web::{
    HttpResponse,
    body::BoxBody,
    http::{
        StatusCode,
        header::{self, HeaderValue},
    },
    web::{Bytes, Data, Path},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::{
    Admission, Availability, Label, Limit, Listing, Money, SaleId, SaleState, Sku, Time,
};
use crate::http::{State, auth::Anyone, reply::Reply};
use crate::waiting_room::{CachedSale, Commitment};

#[derive(Serialize, ToSchema)]
struct PublicSale<'a> {
    id: &'a SaleId,
    name: &'a Option<Label>,
    state: SaleState,
    starts_at: Time,
    ends_at: Option<Time>,
    /// The database's clock when this was read, which a cache may make a second or so ago.
    server_time: Time,
    admission: Admission,
    per_buyer_limit: Option<Limit>,
    /// Null unless the sale has a waiting room.
    draw: Option<Commitment<'a>>,
    items: Vec<PublicItem<'a>>,
}

#[derive(Serialize, ToSchema)]
struct PublicItem<'a> {
    sku: &'a Sku,
    name: &'a Option<Label>,
    price: Option<Money>,
    per_buyer_limit: Option<Limit>,
    /// The sale's, within the item's own times.
    state: SaleState,
    starts_at: Option<Time>,
    availability: Availability,
}

impl<'a> PublicSale<'a> {
    fn json(cached: &'a CachedSale) -> Bytes {
        let (sale, now) = (&cached.snapshot.sale, cached.snapshot.now);
        let view = Self {
            id: &sale.id,
            name: &sale.name,
            state: sale.state(now),
            starts_at: sale.starts_at,
            ends_at: sale.ends_at,
            server_time: now,
            admission: sale.admission,
            per_buyer_limit: sale.per_buyer_limit,
            draw: cached.commitment(),
            items: cached.snapshot.listings().map(|listing| PublicItem::of(listing, now)).collect(),
        };
        serde_json::to_vec(&view).expect("responses have only string keys").into()
    }
}

impl<'a> PublicItem<'a> {
    fn of(listing: Listing<'a>, now: Time) -> Self {
        let Listing { item, .. } = listing;
        Self {
            sku: &item.sku,
            name: &item.name,
            price: item.price,
            per_buyer_limit: item.per_buyer_limit,
            state: listing.state(now),
            starts_at: listing.starts_at(),
            availability: listing.availability(),
        }
    }
}

/// Read a public sale
///
/// Needs no token, and may be cached for a second. A sale that is not `public` is not found.
#[utoipa::path(get, path = "/v1/public/sales/{id}", tag = "browsers", security(()),
    params(("id" = SaleId, Path)),
    responses((status = 200, description = "The sale, without counts.", body = PublicSale)))]
pub async fn get_public_sale(_: Anyone, id: Path<SaleId>, state: Data<State>) -> Reply {
    state.crowd.rooms.sales.public(&id).await.map(|sale| cacheable(&sale))
}

fn cacheable(sale: &CachedSale) -> HttpResponse {
    let json = sale.public_json.get_or_init(|| PublicSale::json(sale)).clone();
    let mut response = HttpResponse::with_body(StatusCode::OK, BoxBody::new(json));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("public, max-age=1"));
    response
}
