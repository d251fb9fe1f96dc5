-- The ids of the newest $3 orders, from id $1 to below id $2, of buyer $4 or of payment $6, with key
-- $5, item $7, sale $8 and status $9. Any of those may be null. Test orders count only if $10.
-- With a search $11, the orders are those with a payment or a refund of that reference, and those
-- with an id from $12 to $13 whose last four bytes are $12's.
--
-- A buyer's orders are indexed in no order, so finding the newest means reading them all. For a
-- buyer with many pages, the newest of everybody's orders are tried first: otherwise paging through
-- a shared buyer, such as `box-office`, would take time by the square of its orders.
WITH candidates AS NOT MATERIALIZED (
    SELECT id, buyer_print, key_print,
           ($4::text IS NULL OR buyer = $4) AND ($5::text IS NULL OR key = $5)
           AND ($7::text IS NULL OR $7 = ANY (skus)) AND ($8::text IS NULL OR sale = $8)
           AND ($9::stockade.status IS NULL OR status = $9) AND ($10 OR NOT test) AS matches
    FROM stockade.orders
), recent AS MATERIALIZED (
    SELECT id
    FROM (SELECT id, matches FROM candidates WHERE id >= $1 AND id < $2
          ORDER BY id DESC LIMIT 100 * $3::bigint) newest
    WHERE matches AND $5 IS NULL AND $6::text IS NULL AND $11::text IS NULL
      AND EXISTS (SELECT FROM stockade.orders WHERE buyer_print = stockade.fingerprint($4)
                  ORDER BY key_print OFFSET 5 * $3)
    ORDER BY id DESC LIMIT $3
)
SELECT id FROM recent WHERE (SELECT count(*) FROM recent) = $3
UNION ALL (
    SELECT id
    -- `OFFSET 0` keeps the planner from walking all orders by id in the hope of an early match.
    FROM (SELECT id, matches FROM candidates
          WHERE ($4 IS NULL OR buyer_print = stockade.fingerprint($4))
            AND ($5 IS NULL OR key_print = stockade.fingerprint($4 || chr(10) || $5))
            AND ($6 IS NULL OR id = (SELECT order_id FROM stockade.payments WHERE reference = $6))
            AND ($11 IS NULL OR id = ANY (ARRAY(
                SELECT id FROM stockade.orders
                WHERE id BETWEEN $12 AND $13
                  AND substr(uuid_send(id), 13) = substr(uuid_send($12), 13)
                UNION ALL SELECT order_id FROM stockade.payments WHERE reference = $11
                UNION ALL SELECT order_id FROM stockade.payments WHERE settlement_reference = $11
                UNION ALL SELECT order_id FROM stockade.refunds WHERE reference = $11)))
          OFFSET 0) named
    WHERE matches AND id >= $1 AND id < $2 AND (SELECT count(*) FROM recent) < $3
    ORDER BY id DESC LIMIT $3
)
