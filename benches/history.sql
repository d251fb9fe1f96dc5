-- Old orders, for history.rs. It names only columns that every release has.
SET maintenance_work_mem = '1GB';

-- The unique indexes are built afterwards, which is several times quicker.
CREATE TEMPORARY TABLE keys AS
SELECT conrelid::regclass AS owner, conname AS name, pg_get_constraintdef(oid) AS definition
FROM pg_constraint
WHERE conrelid IN ('stockade.orders'::regclass, 'stockade.payments'::regclass)
  AND contype IN ('p', 'u');
DO $$ DECLARE key record; BEGIN
    FOR key IN TABLE keys LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', key.owner, key.name);
    END LOOP;
END $$;

-- A batch a second, from 30 days ago. An id begins with its time, as in src/domain/values/id.rs.
CREATE TEMPORARY TABLE batches AS
SELECT batch, at, ARRAY(SELECT (prefix || lpad(to_hex(place << 8), 18, '0'))::uuid
                        FROM generate_series(1, 100) place) AS ids
FROM (SELECT batch, now() - interval '30 days' + batch * interval '1 s' AS at
      FROM generate_series(0, current_setting('bench.batches')::bigint - 1) batch) timed,
     LATERAL (SELECT lpad(to_hex((extract(epoch FROM at) * 1e6)::bigint), 14, '0') AS prefix
              OFFSET 0) made;

-- Nobody repeats these keys, so any well-spread number will do as their fingerprint.
INSERT INTO stockade.orders (
    id, created_at, expires_at, confirmed_at, closed_at, status, test, buyer, key, buyer_print,
    key_print, currency, skus, quantities, unit_prices)
SELECT id, at, CASE WHEN NOT paid THEN at + interval '10 min' END,
       CASE WHEN paid THEN at + interval '1 min' END,
       CASE WHEN NOT paid THEN at + interval '10 min' END,
       CASE WHEN paid THEN 'confirmed' ELSE 'expired' END::stockade.status, false, buyer, id::text,
       ('x' || encode(substr(sha256(buyer::bytea), 1, 8), 'hex'))::bit(64)::bigint,
       uuid_hash_extended(id, 0), 'USD', '{PAST}', '{1}', '{12990}'
FROM (SELECT id, at, place <= 70 AS paid, 'past-buyer-' || lpad(
                 ((batch * 100 + place) % (SELECT current_setting('bench.buyers')::bigint))::text,
                 25, '0') AS buyer
      FROM batches, unnest(ids) WITH ORDINALITY placed (id, place) OFFSET 0) orders;

INSERT INTO stockade.payments (reference, id, order_id, created_at, amount, currency)
SELECT md5(id::text), id, id, at + interval '1 min', 12990, 'USD'
FROM batches, unnest(ids[:70]) id;

INSERT INTO stockade.movements (at, step, cause, sku, available, held, sold, subjects)
SELECT at + later, step, cause::stockade.cause, 'PAST', available, held, sold, subjects
FROM batches, LATERAL (VALUES
    (interval '0', 1, 'placed', -100, 100, 0, ids),
    (interval '1 min', 2, 'confirmed', 0, -70, 70, ids[:70]),
    (interval '10 min', 3, 'expired', 30, -30, 0, ids[71:])
) movement (later, step, cause, available, held, sold, subjects);

UPDATE stockade.items SET available = available - units, sold = sold + units
FROM (SELECT 70 * count(*) AS units FROM batches) paid WHERE sku = 'PAST';

DO $$ DECLARE key record; BEGIN
    FOR key IN TABLE keys LOOP
        EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I %s', key.owner, key.name, key.definition);
    END LOOP;
END $$;
