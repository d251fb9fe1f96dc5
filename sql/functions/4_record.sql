-- Stores what a batch decided. src/domain/ledger/changes.rs describes the parts.

-- What new orders have in common. A crowd's orders are nearly all alike, so each sends only its
-- place in a list of these.
CREATE TYPE this_release.cart AS (
    expires_at timestamptz, confirmed_at timestamptz, status stockade.status, test boolean,
    sale text, currency text, skus text[], quantities bigint[], unit_prices bigint[]);
CREATE TYPE this_release.new_orders AS (
    carts this_release.cart[], cart_places integer[], ids uuid[], buyers text[], keys text[],
    buyer_prints bigint[], key_prints bigint[], metadata text[], passes timestamptz[]);

CREATE TYPE this_release.item_change AS (
    sku text, available bigint, held bigint, sold bigint, short bigint, counted_at timestamptz);
CREATE TYPE this_release.sale_change AS (id text, held bigint, sold bigint);
CREATE TYPE this_release.order_change AS (
    id uuid, status stockade.status, expires_at timestamptz, confirmed_at timestamptz,
    closed_at timestamptz, refunded bigint[], restocked bigint[], history json);
CREATE TYPE this_release.usage AS (buyer text, sale text, sku text, units bigint, start_tally boolean);
CREATE TYPE this_release.deadline AS (due_at timestamptz, order_ids uuid[]);
CREATE TYPE this_release.movement AS (
    sku text, sale text, cause stockade.cause, available bigint, held bigint, sold bigint,
    short bigint, subjects uuid[]);
CREATE TYPE this_release.event_row AS (
    test_sale text, order_ids uuid[], contents smallint[], types text[], details text[]);

CREATE TYPE this_release.changes AS (
    at timestamptz, placed this_release.new_orders, items this_release.item_change[],
    sales this_release.sale_change[], orders this_release.order_change[],
    payments this_release.payment_record[], refunds this_release.refund_record[],
    restocks this_release.restock_record[], usage this_release.usage[],
    deadlines this_release.deadline[], movements this_release.movement[],
    events this_release.event_row[]);

-- The caller holds the locks.
CREATE FUNCTION this_release.record(changes this_release.changes) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    placed this_release.new_orders := changes.placed;
    carts this_release.cart[] := placed.carts;
BEGIN
    IF cardinality(carts) > 0 THEN
        -- Writing to the array unpacks it, after which a look-up no longer walks it from its start.
        carts[1] := carts[1];
        INSERT INTO stockade.orders (
            id, created_at, buyer, key, buyer_print, key_print, metadata, pass_lapses_at, expires_at,
            confirmed_at, status, test, sale, currency, skus, quantities, unit_prices)
        SELECT id, changes.at, buyer, key, buyer_print, key_print, metadata::json, pass, (cart).*
        FROM (SELECT unnest(placed.ids), unnest(placed.buyers), unnest(placed.keys),
                     unnest(placed.buyer_prints), unnest(placed.key_prints), unnest(placed.metadata),
                     unnest(placed.passes), carts[unnest(placed.cart_places)]
        ) new (id, buyer, key, buyer_print, key_print, metadata, pass, cart);
    END IF;

    IF cardinality(changes.items) > 0 THEN
        UPDATE stockade.items i
        SET total = i.total + c.available + c.held + c.sold, available = i.available + c.available,
            held = i.held + c.held, sold = i.sold + c.sold, short = i.short + c.short,
            counted_at = c.counted_at
        FROM unnest(changes.items) c WHERE i.sku = ANY (ARRAY[c.sku]);
    END IF;

    IF cardinality(changes.sales) > 0 THEN
        UPDATE stockade.sales s SET held = s.held + c.held, sold = s.sold + c.sold
        FROM unnest(changes.sales) c WHERE s.id = ANY (ARRAY[c.id]);
    END IF;

    IF cardinality(changes.movements) > 0 THEN
        INSERT INTO stockade.movements (
            at, sku, sale, cause, available, held, sold, short, subjects, step)
        SELECT changes.at, m.* FROM unnest(changes.movements) WITH ORDINALITY m;
    END IF;

    IF cardinality(changes.orders) > 0 THEN
        UPDATE stockade.orders o
        SET status = c.status, expires_at = c.expires_at, confirmed_at = c.confirmed_at,
            closed_at = c.closed_at, refunded = c.refunded, restocked = c.restocked,
            history = c.history
        FROM unnest(changes.orders) c WHERE o.id = ANY (ARRAY[c.id]);
    END IF;

    IF cardinality(changes.payments) > 0 THEN
        INSERT INTO stockade.payments (
            reference, id, order_id, created_at, amount, currency, refund_reason)
        SELECT p.reference, p.id, p.order_id, p.created_at, (p.amount).amount, (p.amount).currency,
               p.refund_reason
        FROM unnest(changes.payments) p;
    END IF;

    IF cardinality(changes.refunds) > 0 THEN
        INSERT INTO stockade.refunds (
            id, order_id, key, created_at, lines, remainder, restock, amount, currency, reference)
        SELECT r.id, r.order_id, r.key, r.created_at, r.lines, r.remainder, r.restock,
               (r.amount).amount, (r.amount).currency, r.reference
        FROM unnest(changes.refunds) r;
    END IF;

    IF cardinality(changes.restocks) > 0 THEN
        INSERT INTO this_release.restock_record SELECT * FROM unnest(changes.restocks);
    END IF;

    -- `units` is a new tally's whole value, and otherwise a change to the tally if there is one.
    IF cardinality(changes.usage) > 0 THEN
        UPDATE stockade.tallies t SET units = t.units + u.units
        FROM unnest(changes.usage) u
        WHERE t.buyer = ANY (ARRAY[u.buyer]) AND t.sale = ANY (ARRAY[coalesce(u.sale, '')])
          AND t.sku = ANY (ARRAY[coalesce(u.sku, '')]) AND NOT u.start_tally;

        INSERT INTO stockade.tallies (buyer, sale, sku, units)
        SELECT u.buyer, coalesce(u.sale, ''), coalesce(u.sku, ''), u.units
        FROM unnest(changes.usage) u WHERE u.start_tally;
    END IF;

    IF cardinality(changes.deadlines) > 0 THEN
        INSERT INTO stockade.deadlines (due_at, order_ids) SELECT * FROM unnest(changes.deadlines);
    END IF;

    IF cardinality(changes.events) > 0 THEN
        INSERT INTO stockade.events (at, test_sale, order_ids, contents, types, details)
        SELECT changes.at, e.* FROM unnest(changes.events) e;
    END IF;
    RETURN true;
END $$;
