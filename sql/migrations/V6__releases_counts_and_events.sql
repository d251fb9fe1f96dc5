-- Functions, and the types that rows travel as, leave the migrations. Each release installs its own
-- from sql/functions. Without these, a replica of 0.1.0 can write nothing.
DROP FUNCTION stockade.lock_facts, stockade.read_facts, stockade.facts_about, stockade.usage_of,
    stockade.record, stockade.claim_due_holds, stockade.number_events, stockade.prepare_to_write,
    stockade.end_frozen_writers;
DROP TYPE stockade.facts, stockade.needs, stockade.usage, stockade.counts, stockade.order_change,
    stockade.deadline, stockade.movement, stockade.event_group;
DROP VIEW stockade.order_record, stockade.item_record, stockade.sale_record,
    stockade.payment_record, stockade.refund_record, stockade.restock_record;
DROP FUNCTION stockade.price_of;
DROP TYPE stockade.price;

-- The schemas that hold each release's functions, and the last migration that each knows.
CREATE TABLE stockade.releases (
    name    text PRIMARY KEY,
    version integer NOT NULL
);

-- A release may run on later migrations than it knows, provided that it knows this one.
CREATE TABLE stockade.compatibility (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    oldest_version integer NOT NULL
);
INSERT INTO stockade.compatibility (oldest_version) VALUES (6);

-- A migration that adds a rule calls this first, with its own number. It waits for the batches of
-- older releases that are under way, and leaves those releases no way to start another.
CREATE PROCEDURE stockade.retire_releases_before(first_version integer) LANGUAGE plpgsql AS $$
DECLARE
    retired text;
BEGIN
    UPDATE stockade.compatibility SET oldest_version = first_version;
    FOR retired IN DELETE FROM stockade.releases WHERE version < first_version RETURNING name LOOP
        EXECUTE format('DROP SCHEMA IF EXISTS %I CASCADE', retired);
    END LOOP;
END $$;

-- `short` is the units that are promised and do not exist. `counted_at` is the last stocktake's time.
ALTER TABLE stockade.items
    ADD short bigint NOT NULL DEFAULT 0,
    ADD counted_at timestamptz,
    ADD CONSTRAINT item_shortfall CHECK (short = 0 OR (short > 0 AND available = 0));
ALTER TABLE stockade.movements ADD short bigint NOT NULL DEFAULT 0;
ALTER TABLE stockade.restocks
    ADD set_unsold bigint,
    ADD as_of timestamptz,
    ADD stocktake boolean GENERATED ALWAYS AS (coalesce(set_unsold, expected_total) IS NOT NULL) STORED;

-- `pass_lapses_at` tells the pass that an order was placed with from the buyer's other passes.
ALTER TABLE stockade.orders ADD pass_lapses_at timestamptz, ADD history json;

CREATE OR REPLACE VIEW stockade_reports.items AS
SELECT i.sku, i.name, i.sale, i.price, i.currency, i.per_buyer_limit, i.total, i.available, i.held,
       i.sold, i.short
FROM stockade.items i LEFT JOIN stockade.sales s ON s.id = i.sale WHERE s.test IS NOT TRUE;

CREATE OR REPLACE VIEW stockade_reports.stock_movements AS
SELECT m.at, m.sku, m.sale, m.cause::text, m.available, m.held, m.sold, m.short
FROM stockade.movements m JOIN stockade_reports.items USING (sku);

-- Events now carry all that they say, where they used to be rebuilt from the orders.
--
-- A row has up to 1,000 events of one batch: an entry in `order_ids`, null for an item's event, and
-- one in `contents`, which is a place in `types` and `details`. Events that differ only in their
-- order share that place. `details` is the event's `data` as JSON, without `order_id`.
-- `position` is that of the row's last event, and is given only after the row has committed.
ALTER TABLE stockade.events RENAME TO old_events;
ALTER SEQUENCE stockade.events_id_seq RENAME TO old_events_id_seq;
CREATE TABLE stockade.events (
    id        bigint GENERATED ALWAYS AS IDENTITY,
    position  bigint,
    at        timestamptz NOT NULL,
    test_sale text COLLATE "C",
    order_ids uuid[] NOT NULL,
    contents  smallint[] NOT NULL,
    types     text[] NOT NULL,
    details   text[] NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE stockade.events ALTER order_ids SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;

SET LOCAL work_mem = '256MB';
SET LOCAL jit = off;
SET LOCAL statement_timeout = 0;

CREATE FUNCTION stockade.money_json(amount numeric, currency text) RETURNS jsonb LANGUAGE sql
RETURN CASE WHEN amount IS NOT NULL THEN jsonb_build_object('amount', amount, 'currency', currency) END;

CREATE FUNCTION stockade.cart_hash(
    sale text, skus text[], quantities bigint[], prices bigint[], currency text
) RETURNS bigint LANGUAGE sql STABLE
RETURN hashtextextended(
    concat(sale, chr(1), array_to_string(skus, chr(1)), chr(1), quantities, prices, currency), 0);

-- Orders are many and their carts are few, so each cart is put into JSON once.
CREATE TABLE stockade.old_carts AS
SELECT cart, (
    SELECT jsonb_build_object(
        'sale', sale,
        'lines', jsonb_agg(jsonb_build_object('sku', sku, 'quantity', quantity) ORDER BY number),
        'amount', stockade.money_json(
            CASE WHEN count(price) = count(*) THEN sum(price::numeric * quantity) END, currency))
    FROM unnest(skus, quantities, unit_prices) WITH ORDINALITY line (sku, quantity, price, number)
)::text AS details
FROM (SELECT DISTINCT sale, skus, quantities, unit_prices, currency FROM stockade.orders) carts,
     stockade.cart_hash(sale, skus, quantities, unit_prices, currency) cart;

-- Should two carts share a hash, the migration fails here rather than mix them up.
ALTER TABLE stockade.old_carts ADD PRIMARY KEY (cart);
ANALYZE stockade.old_carts;
SET LOCAL enable_hashagg = off;
SET LOCAL enable_nestloop = off;
SET LOCAL enable_mergejoin = off;

WITH carted AS NOT MATERIALIZED (
    SELECT id, stockade.cart_hash(sale, skus, quantities, unit_prices, currency) AS cart
    FROM stockade.orders
), others (kind, subject, order_id, details) AS MATERIALIZED (
    SELECT 5, r.id, r.order_id, jsonb_build_object(
        'sale', o.sale, 'lines', r.lines, 'amount', stockade.money_json(r.amount, r.currency),
        'refund_id', replace(r.id::text, '-', ''), 'restock', r.restock)::text
    FROM stockade.refunds r JOIN stockade.orders o ON o.id = r.order_id
    UNION ALL
    SELECT 6, p.id, p.order_id, (c.details::jsonb || jsonb_build_object(
        'refund_due_id', replace(p.id::text, '-', ''), 'payment_reference', p.reference,
        'reason', p.refund_reason))::text
    FROM stockade.payments p JOIN carted o ON o.id = p.order_id JOIN stockade.old_carts c USING (cart)
    WHERE p.refund_reason IS NOT NULL
    UNION ALL
    SELECT 7, id, NULL, jsonb_build_object('sku', sku, 'quantity', quantity, 'reason', reason)::text
    FROM stockade.restocks
), unpacked AS (
    SELECT id, position - length(kinds) AS before, at, test_sale, subject, number,
           (number - 1) / 1000 AS part, get_byte(kinds, number - 1) AS kind
    FROM (SELECT id, position, at, test_sale, kinds || '' AS kinds, unnest(subjects) AS subject,
                 generate_series(1, length(kinds)) AS number
          FROM stockade.old_events) events
), described AS (
    SELECT e.id, e.part, e.number, e.before, e.at, e.test_sale, e.kind, o.cart,
           coalesce(o.id, other.order_id) AS order_id, other.details
    FROM unpacked e
    LEFT JOIN (SELECT * FROM carted OFFSET 0) o ON o.id = e.subject AND e.kind <= 4
    LEFT JOIN others other USING (kind, subject)
), packed AS (
    SELECT min(before) + max(number) AS position, min(at) AS at, min(test_sale) AS test_sale,
           array_agg(order_id) AS order_ids, count(*)::integer AS size,
           count(cart) = count(*) AND min(cart) = max(cart) AND min(kind) = max(kind) AS are_alike,
           array_agg(('{order.held, order.confirmed, order.cancelled, order.expired, order.refunded,
                        payment.refund_due, item.restocked}'::text[])[kind]) AS types,
           array_agg(details) AS details
    FROM (SELECT e.id, part, number, before, at, test_sale, kind, cart, order_id,
                 coalesce(e.details, c.details) AS details
          FROM described e LEFT JOIN stockade.old_carts c USING (cart)
          ORDER BY e.id, part, number) events
    GROUP BY id, part ORDER BY id, part
)
INSERT INTO stockade.events (position, at, test_sale, order_ids, contents, types, details)
SELECT position, at, test_sale, order_ids,
       CASE WHEN are_alike THEN array_fill(1, ARRAY[size]) ELSE ARRAY(SELECT generate_series(1, size)) END,
       CASE WHEN are_alike THEN types[:1] ELSE types END,
       CASE WHEN are_alike THEN details[:1] ELSE details END
FROM packed;

SET LOCAL enable_hashagg = on;
SET LOCAL enable_nestloop = on;
SET LOCAL enable_mergejoin = on;
DROP TABLE stockade.old_events, stockade.old_carts;
DROP FUNCTION stockade.money_json, stockade.cart_hash;

CREATE INDEX events_unnumbered ON stockade.events (id) WHERE position IS NULL;
CREATE UNIQUE INDEX events_by_position ON stockade.events (position) WHERE position IS NOT NULL;
CREATE INDEX events_by_test_sale ON stockade.events (test_sale) WHERE test_sale IS NOT NULL;
