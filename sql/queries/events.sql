-- The first $2 events after position $1; those of test sales only if $3. An event's subject is its
-- order, except for kinds 5 (a refund), 6 (a payment) and 7 (a restock).
SELECT e.position, e.kind, e.at, placed.record AS placed, refund.record AS refund,
       payment.record AS payment, restock.record AS restock
FROM (
    SELECT before + number AS position, get_byte(kinds, number::integer - 1) AS kind, at, subject
    -- An import's row has an event for every item, so only a page of each row is unpacked.
    FROM (SELECT position - length(kinds) + seen AS before, at,
                 substr(kinds, seen + 1, $2::bigint::integer) AS kinds,
                 subjects[seen + 1 : seen + $2::integer] AS subjects
          FROM stockade.events,
               LATERAL (SELECT greatest($1 - position + length(kinds), 0)::integer AS seen) earlier
          WHERE position > $1 AND ($3 OR test_sale IS NULL) ORDER BY position) batch,
         unnest(subjects) WITH ORDINALITY event (subject, number)
    LIMIT $2
) e
LEFT JOIN LATERAL (SELECT r AS record, order_id FROM stockade.refund_record r
                   WHERE e.kind = 5 AND id = e.subject OFFSET 0) refund ON true
LEFT JOIN LATERAL (SELECT p AS record, order_id FROM stockade.payment_record p
                   WHERE e.kind = 6 AND id = e.subject AND refund_reason IS NOT NULL
                   OFFSET 0) payment ON true
LEFT JOIN LATERAL (SELECT r AS record FROM stockade.restock_record r
                   WHERE e.kind = 7 AND id = e.subject OFFSET 0) restock ON true
LEFT JOIN LATERAL (SELECT o AS record FROM stockade.order_record o
                   WHERE id = coalesce(refund.order_id, payment.order_id, e.subject)
                   OFFSET 0) placed ON true
