//! The event feed.

use std::time::Duration;

use actix_web::web::Data;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};
use utoipa::{IntoParams, ToSchema};

use crate::domain::{Event, PageSize, Problem, WaitSeconds};
use crate::http::{
    State,
    auth::Reader,
    extract::Query,
    reply::{self, Reply},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// The `next` of an earlier page, or an event's `id`. From the first event if absent.
    #[param(value_type = Option<String>, pattern = "^[0-9]+$")]
    after: Option<u64>,
    limit: Option<PageSize>,
    /// Waits this long for an event, if there is none yet.
    wait: Option<WaitSeconds>,
    /// Includes the events of test sales.
    test: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct EventPage {
    data: Vec<Event>,
    /// Where to resume. Never null.
    next: String,
}

/// Follow everything that happens
///
/// No gaps, no repeats, and each order's events in order, whichever replica is asked.
#[utoipa::path(get, path = "/v1/events", tag = "events", params(EventQuery),
    responses((status = 200, description = "Oldest first.", body = EventPage)))]
pub async fn list_events(
    caller: Reader,
    Query(query): Query<EventQuery>,
    state: Data<State>,
) -> Reply {
    let wait = Duration::from_secs(query.wait.map_or(0, WaitSeconds::get) as u64);
    let (until, limit) = (Instant::now() + wait, query.limit.unwrap_or_default().get());
    let mut after = query.after.unwrap_or(0).try_into().unwrap_or(i64::MAX);
    let (mut feed_head, mut stopping) = (state.engine.feed_head(), state.stopping.clone());
    loop {
        let head = caller.store.number_events().await?;
        if after > head.position {
            let fault = "is past the end of the feed; was the database restored from a backup?";
            return Err(Problem::invalid("after", fault));
        }
        let data = caller.store.events(after, limit, query.test == Some(true)).await?;
        after = data.last().map_or(head.position, |last| last.id);
        if !data.is_empty() || Instant::now() >= until || state.is_stopping() {
            return reply::ok(&EventPage { data, next: after.to_string() });
        }
        let _waiting = state.long_polls.try_acquire().map_err(|_| Problem::overloaded())?;
        tokio::select! {
            Ok(_) = feed_head.wait_for(|head| *head > after) => {}
            Ok(_) = stopping.wait_for(|stopping| *stopping) => {}
            () = sleep_until(until) => {}
        }
    }
}
