//! The queue of webhooks. Replicas share it by claiming deliveries for a while.

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::domain::Time;
use crate::postgres::{Error, PROMPT, Planning, Result, Store};

pub struct Delivery {
    pub id: i64,
    pub position: i64,
    pub payload: String,
    pub attempts: i32,
}

/// How a claimed delivery ended.
pub enum Attempt {
    Accepted,
    /// With no `retry_seconds`, it becomes a dead letter.
    Failed {
        error: String,
        retry_seconds: Option<f64>,
    },
    NotMade,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FailedDelivery {
    pub id: i64,
    pub endpoint: String,
    pub attempts: i32,
    pub failed_at: Time,
    pub error: String,
    /// Null for a dead letter, which is sent again only if someone asks.
    pub retry_at: Option<Time>,
    /// The body that was sent.
    #[schema(value_type = Object)]
    pub event: Box<RawValue>,
}

/// How far an endpoint is behind the feed. Deliveries that failed are not part of it.
#[derive(Debug, Serialize, ToSchema)]
pub struct WebhookLag {
    pub endpoint: String,
    /// Events that await their first attempt. Those of test sales among them are counted too.
    pub events: i64,
    /// The age of the oldest, or 0.
    pub seconds: i64,
}

impl Store {
    /// The lag of each of these endpoints, by name.
    pub async fn webhook_lag(&self, endpoints: &[String]) -> Result<Vec<WebhookLag>> {
        if endpoints.is_empty() {
            return Ok(Vec::new());
        }
        let sql = include_str!("../../../sql/queries/webhook_lag.sql");
        let rows = self.read_with(Planning::InIndexOrder, PROMPT, sql, &[&endpoints]).await?;
        let lag = |row: &tokio_postgres::Row| WebhookLag {
            endpoint: row.get(0),
            events: row.get(1),
            seconds: row.get(2),
        };
        let mut lags: Vec<_> = rows.iter().map(lag).collect();
        lags.sort_by(|one, other| one.endpoint.cmp(&other.endpoint));
        Ok(lags)
    }

    /// A new endpoint starts with the events that come after this call.
    pub async fn register_endpoint(&self, endpoint: &str) -> Result<()> {
        while self.number_events().await?.more {}
        let sql = "INSERT INTO stockade.webhook_cursors SELECT $1, head FROM stockade.feed
                   ON CONFLICT DO NOTHING";
        self.write(sql, &[&endpoint]).await.map(drop)
    }

    pub async fn webhook_cursor(&self, endpoint: &str) -> Result<i64> {
        let sql = "SELECT position FROM stockade.webhook_cursors WHERE endpoint = $1";
        let row = self.read(sql, &[&endpoint]).await?.pop();
        Ok(row.ok_or_else(|| Error::Fault("an endpoint has no cursor".into()))?.try_get(0)?)
    }

    /// Queues payloads and moves the cursor to `to`, unless another replica moved it from `from`.
    pub async fn queue_deliveries(
        &self,
        endpoint: &str,
        (from, to): (i64, i64),
        positions: &[i64],
        payloads: &[String],
    ) -> Result<()> {
        let sql = "
            WITH moved AS (UPDATE stockade.webhook_cursors SET position = $3
                           WHERE endpoint = $1 AND position = $2 RETURNING endpoint)
            INSERT INTO stockade.deliveries (endpoint, position, payload)
            SELECT endpoint, new.* FROM moved, unnest($4::bigint[], $5::text[]) new";
        self.write(sql, &[&endpoint, &from, &to, &positions, &payloads]).await.map(drop)
    }

    /// Those that are due, oldest first. Others may take them again after `seconds`.
    pub async fn claim_deliveries(
        &self,
        endpoint: &str,
        most: i64,
        seconds: u32,
    ) -> Result<Vec<Delivery>> {
        let sql = "
            UPDATE stockade.deliveries SET due_at = now() + make_interval(secs => $3)
            WHERE id = ANY (ARRAY(
                SELECT id FROM stockade.deliveries WHERE endpoint = $1 AND due_at <= now()
                ORDER BY due_at, id LIMIT $2 FOR UPDATE SKIP LOCKED))
            RETURNING id, position, payload, attempts";
        let rows = self.write(sql, &[&endpoint, &most, &f64::from(seconds)]).await?;
        let delivery = |row: &tokio_postgres::Row| Delivery {
            id: row.get(0),
            position: row.get(1),
            payload: row.get(2),
            attempts: row.get(3),
        };
        let mut deliveries: Vec<_> = rows.iter().map(delivery).collect();
        deliveries.sort_by_key(|delivery| delivery.position);
        Ok(deliveries)
    }

    pub async fn record_attempts(&self, attempts: &[(i64, Attempt)]) -> Result<()> {
        let (mut accepted, mut not_made) = (Vec::new(), Vec::new());
        let (mut failed, mut errors, mut delays) = (Vec::new(), Vec::new(), Vec::new());
        for (id, attempt) in attempts {
            match attempt {
                Attempt::Accepted => accepted.push(id),
                Attempt::NotMade => not_made.push(id),
                Attempt::Failed { error, retry_seconds } => {
                    failed.push(id);
                    errors.push(error);
                    delays.push(retry_seconds);
                }
            }
        }
        let sql = "
            WITH accepted AS (DELETE FROM stockade.deliveries WHERE id = ANY ($1)),
                 not_made AS (UPDATE stockade.deliveries SET due_at = now() WHERE id = ANY ($2))
            UPDATE stockade.deliveries d
            SET attempts = attempts + 1, failed_at = now(), last_error = failed.error,
                due_at = now() + make_interval(secs => failed.seconds)
            FROM unnest($3::bigint[], $4::text[], $5::float8[]) failed (id, error, seconds)
            WHERE d.id = failed.id";
        self.write(sql, &[&accepted, &not_made, &failed, &errors, &delays]).await.map(drop)
    }

    /// Oldest first. `dead` picks dead letters, or those that will be tried again.
    pub async fn failed_deliveries(
        &self,
        dead: Option<bool>,
        after: i64,
        limit: i64,
    ) -> Result<Vec<FailedDelivery>> {
        let sql = "
            SELECT id, endpoint, attempts, failed_at, last_error, due_at, payload::json
            FROM stockade.deliveries
            WHERE attempts > 0 AND ($1::boolean IS NULL OR (due_at IS NULL) = $1) AND id > $2
            ORDER BY id LIMIT $3";
        let failed = |row: &tokio_postgres::Row| FailedDelivery {
            id: row.get(0),
            endpoint: row.get(1),
            attempts: row.get(2),
            failed_at: row.get(3),
            error: row.get(4),
            retry_at: row.get(5),
            event: row.get::<_, postgres_types::Json<_>>(6).0,
        };
        Ok(self.read(sql, &[&dead, &after, &limit]).await?.iter().map(failed).collect())
    }

    /// Makes one failed delivery due now, or all of them, with its attempts to count afresh.
    pub async fn redeliver(&self, id: Option<i64>) -> Result<i64> {
        let change = "UPDATE stockade.deliveries SET due_at = now(), attempts = 0";
        self.change_failed(change, id, false).await
    }

    /// Gives up on one failed delivery, or on all the dead letters.
    pub async fn discard(&self, id: Option<i64>) -> Result<i64> {
        self.change_failed("DELETE FROM stockade.deliveries", id, id.is_none()).await
    }

    /// Goes through the queue a part at a time: a long outage leaves more than one statement could
    /// change in time. Returns how many deliveries were changed.
    async fn change_failed(&self, change: &str, id: Option<i64>, only_dead: bool) -> Result<i64> {
        let failed = "attempts > 0 AND (due_at IS NULL OR NOT $3)";
        let sql = format!(
            "WITH part AS (SELECT id FROM stockade.deliveries
                           WHERE {failed} AND id > $1 AND ($2::bigint IS NULL OR id = $2)
                           ORDER BY id LIMIT 5000),
                  changed AS ({change} WHERE {failed} AND id = ANY (ARRAY(SELECT id FROM part))
                              RETURNING id)
             SELECT max(id), (SELECT count(*) FROM changed) FROM part HAVING count(*) > 0"
        );
        let (mut after, mut changed) = (0_i64, 0);
        while let Some(part) = self.write(&sql, &[&after, &id, &only_dead]).await?.pop() {
            after = part.try_get(0)?;
            changed += part.try_get::<_, i64>(1)?;
        }
        Ok(changed)
    }
}
