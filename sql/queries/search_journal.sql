-- The ids of the newest $6 orders, from id $1 to below id $2, with item $3, sale $4 and status $5.
-- The item or the sale may be null, and so may the status.
--
-- A batch's orders share an instant, and three indexes list instants: the journal's by item and by
-- sale, and the orders' by status. Each in turn leaps back to its newest instant that is no later
-- than the last one's, and orders are read only where all agree. So a search costs no more than its
-- narrowest filter, and next to nothing where the filters match at different times.
--
-- `OFFSET 0` has each leap made once, and `= ANY` keeps the planner to the index by status.
WITH RECURSIVE walk (latest, found, total) AS (
    SELECT stockade.time_of($2), '{}'::uuid[], 0::bigint
    UNION ALL
    SELECT CASE WHEN agreed THEN status.at - interval '1 us' ELSE status.at END,
           batch.found, total + cardinality(batch.found)
    FROM walk,
    LATERAL (SELECT CASE WHEN $3::text IS NULL THEN latest ELSE (
        SELECT at FROM stockade.movements WHERE sku = $3 AND cause = 'placed' AND at <= latest
        ORDER BY at DESC LIMIT 1) END OFFSET 0) item (at),
    LATERAL (SELECT CASE WHEN $4::text IS NULL THEN item.at ELSE (
        SELECT at FROM stockade.movements WHERE sale = $4 AND cause = 'placed' AND at <= item.at
        ORDER BY at DESC LIMIT 1) END OFFSET 0) sale (at),
    LATERAL (SELECT CASE WHEN $5::stockade.status IS NULL THEN sale.at ELSE (
        SELECT stockade.time_of(id) FROM stockade.orders
        WHERE status = ANY (ARRAY[$5]) AND id < stockade.first_id_at(sale.at + interval '1 us')
        ORDER BY status DESC, id DESC LIMIT 1) END OFFSET 0) status (at),
    LATERAL (SELECT status.at = CASE WHEN $3 IS NULL THEN sale.at ELSE item.at END) leaps (agreed),
    LATERAL (SELECT ARRAY(
        SELECT o.id FROM stockade.orders o
        WHERE agreed
          AND o.id >= greatest($1, stockade.first_id_at(status.at))
          AND o.id < least($2, stockade.first_id_at(status.at + interval '1 us'))
          AND ($3 IS NULL OR o.id = ANY (ARRAY(
              SELECT unnest(m.subjects) FROM stockade.movements m
              WHERE m.sku = $3 AND m.cause = 'placed' AND m.at = status.at)))
          AND ($4 IS NULL OR o.sale = $4)
          AND ($5 IS NULL OR o.status = $5)) OFFSET 0) batch (found)
    WHERE total < $6 AND status.at >= stockade.time_of($1)
)
SELECT id FROM walk, unnest(found) id ORDER BY id DESC LIMIT $6
