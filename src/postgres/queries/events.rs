//! The event feed.

use serde_json::value::RawValue;
use tokio_postgres::Row;

use crate::{
    domain::{Event, Id},
    postgres::{Error, PROMPT, Planning, Result, Store, store::Script},
};

/// How far the feed is numbered.
#[derive(Debug, Clone, Copy)]
pub struct FeedHead {
    pub position: i64,
    /// Whether committed events are still waiting for a position.
    pub more: bool,
}

impl Store {
    /// Gives positions to events that have committed since the last call, on any replica.
    pub async fn number_events(&self) -> Result<FeedHead> {
        let sql = "SELECT head, more FROM this_release.number_events()";
        // Every read of the feed does this, so it must not take the connection for edits.
        let reader = self.drawing_on(self.reads, self.reads);
        let head = reader.query_and_wait(Script::writing("", "COMMIT"), sql, &[]).await;
        if let Err(Error::Locked) = head {
            self.end_frozen_writers().await;
        }
        let head = &head?[0];
        Ok(FeedHead { position: head.try_get("head")?, more: head.try_get("more")? })
    }

    /// Numbered events after position `after`, oldest first.
    pub async fn events(&self, after: i64, limit: i64, with_test: bool) -> Result<Vec<Event>> {
        let sql = include_str!("../../../sql/queries/events.sql");
        let params = [&after as _, &limit as _, &with_test as _];
        let rows = self.read_with(Planning::InIndexOrder, PROMPT, sql, &params).await?;
        let mut events = Vec::new();
        for row in &rows {
            unpack(row, after, limit as usize, &mut events)?;
        }
        Ok(events)
    }
}

/// Adds the row's events that come after position `after`, until there are `most`.
fn unpack(row: &Row, after: i64, most: usize, events: &mut Vec<Event>) -> Result<()> {
    let (order_ids, contents): (Vec<Option<Id>>, Vec<i16>) =
        (row.try_get("order_ids")?, row.try_get("contents")?);
    let (types, details): (Vec<&str>, Vec<&str>) = (row.try_get("types")?, row.try_get("details")?);
    let first = row.try_get::<_, i64>("position")? - contents.len() as i64 + 1;
    let unread = (first..).zip(order_ids.into_iter().zip(contents)).filter(|(id, _)| *id > after);
    for (id, (order_id, content)) in unread.take(most - events.len()) {
        let place = content as usize - 1;
        let data = match order_id {
            Some(order_id) => format!(r#"{{"order_id":"{order_id}",{}"#, &details[place][1..]),
            None => details[place].to_owned(),
        };
        let data = RawValue::from_string(data).map_err(|error| Error::Fault(error.to_string()))?;
        events.push(Event { id, kind: types[place].into(), created_at: row.try_get("at")?, data });
    }
    Ok(())
}
