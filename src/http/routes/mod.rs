//! The table of routes. The router and the OpenAPI document are both made from it.

mod buyers;
pub mod dashboard;
mod events;
mod exports;
mod health;
mod import;
mod items;
mod lifecycle;
mod orders;
mod overview;
mod placing;
mod public;
mod queue;
mod sales;
mod webhooks;

use actix_web::{
    FromRequest, Handler, Route,
    dev::fn_service,
    http::Method,
    web::{self, Data},
};
use utoipa::{OpenApi, openapi::HttpMethod};

use super::{
    State,
    endpoint::{Endpoint, Pace, reading},
    reply::Reply,
};
use crate::domain::{PageSize, Problem, WaitSeconds};

macro_rules! routes {
    ($($module:ident::$handler:ident $pace:ident,)+) => {
        #[derive(OpenApi)]
        #[openapi(
            info(title = "Stockade", description = "Sells scarce stock to a crowd. A success is \
                already committed. After a 503 or no answer, send the same request again."),
            paths($($module::$handler),+),
            components(schemas(Problem, PageSize, WaitSeconds)),
            security(("bearer" = [])),
        )]
        pub struct Document;

        pub fn table(state: &Data<State>) -> Vec<(String, Method, Route)> {
            vec![$(pastey::paste! {
                entry::<$module::[<__path_ $handler>], _, _>($module::$handler, Pace::$pace, state)
            }),+]
        }
    };
}

// The router tries paths in this order, so the busiest come first.
routes! {
    placing::place_order Prompt,
    placing::place_orders Prompt,
    public::get_public_sale Prompt,
    queue::join_queue Prompt,
    queue::poll_queue Prompt,
    orders::get_order Prompt,
    lifecycle::confirm_order Prompt,
    lifecycle::cancel_order Prompt,
    lifecycle::extend_order Prompt,
    lifecycle::refund_order Prompt,
    orders::list_orders Prompt,
    lifecycle::list_refunds_due Prompt,
    lifecycle::settle_refund_due Prompt,
    items::get_item Prompt,
    items::list_items Prompt,
    items::create_item Prompt,
    items::edit_item Prompt,
    items::restock_item Prompt,
    items::item_history Prompt,
    sales::get_sale Prompt,
    sales::list_sales Prompt,
    sales::create_sale Prompt,
    sales::edit_sale Prompt,
    sales::delete_sale Unhurried,
    queue::list_queues Prompt,
    events::list_events Unhurried,
    exports::export_orders Unhurried,
    exports::export_items Unhurried,
    buyers::erase_buyer Unhurried,
    import::import_items Unhurried,
    overview::overview Prompt,
    webhooks::list_failed_webhooks Prompt,
    webhooks::redeliver_webhook Prompt,
    webhooks::redeliver_webhooks Unhurried,
    webhooks::discard_webhook Prompt,
    webhooks::discard_dead_letters Unhurried,
    health::audit Unhurried,
    health::liveness Prompt,
    health::readiness Prompt,
    health::metrics Prompt,
}

fn entry<P, H, Args>(handler: H, pace: Pace, state: &Data<State>) -> (String, Method, Route)
where
    P: utoipa::Path,
    H: Handler<Args, Output = Reply>,
    Args: FromRequest + 'static,
{
    let method = match P::methods()[0] {
        HttpMethod::Post => Method::POST,
        HttpMethod::Patch => Method::PATCH,
        HttpMethod::Delete => Method::DELETE,
        _ => Method::GET,
    };
    let reads = method == Method::GET;
    let endpoint = Endpoint::new(handler, pace, reads, state);
    let route = if reads { reading() } else { web::method(method.clone()) };
    (P::path(), method, route.service(fn_service(move |request| endpoint.clone().serve(request))))
}
