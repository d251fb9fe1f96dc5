-- For each endpoint in $1, the events that it has not been offered yet, and the age of the oldest.
-- They are in two places: in the feed past its cursor, and in its queue with no attempt so far.
SELECT c.endpoint,
       queued.events + CASE WHEN unqueued.at IS NULL THEN 0 ELSE feed.head - c.position END,
       coalesce(greatest(floor(extract(epoch FROM now() - least(unqueued.at, oldest.at))), 0), 0)::bigint
FROM stockade.webhook_cursors c
CROSS JOIN stockade.feed
LEFT JOIN LATERAL (SELECT at FROM stockade.events WHERE position > c.position AND test_sale IS NULL
                   ORDER BY position LIMIT 1) unqueued ON true
CROSS JOIN LATERAL (
    SELECT count(*) AS events, min(position) AS first
    -- New deliveries are due, or claimed for under five minutes, so they are near the front. The
    -- bounds keep this from reading the millions of retries that an outage leaves.
    FROM (SELECT position, failed_at FROM stockade.deliveries
          WHERE endpoint = c.endpoint AND due_at < now() + interval '5 minutes'
          ORDER BY due_at, id LIMIT 10000) front
    WHERE failed_at IS NULL) queued
LEFT JOIN LATERAL (SELECT at FROM stockade.events WHERE position >= queued.first
                   ORDER BY position LIMIT 1) oldest ON true
WHERE c.endpoint = ANY ($1)
