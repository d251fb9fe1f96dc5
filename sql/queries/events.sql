-- The rows that hold the first $2 events after position $1; those of test sales only if $3.
WITH RECURSIVE page (position, found) AS (
    SELECT $1::bigint, 0::bigint
    UNION ALL
    SELECT next.position, found + least(next.size, next.position - $1)
    FROM page,
    LATERAL (SELECT position, cardinality(contents) AS size FROM stockade.events
             WHERE position > page.position AND ($3 OR test_sale IS NULL)
             ORDER BY position LIMIT 1) next
    WHERE found < $2::bigint
)
SELECT position, at, order_ids, contents, types, details FROM stockade.events
WHERE position = ANY (ARRAY(SELECT position FROM page WHERE found > 0))
ORDER BY position
