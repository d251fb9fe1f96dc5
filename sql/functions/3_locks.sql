-- Taking locks, finding who has them, and making sure of a commit. All settings are local to the
-- transaction, for PgBouncer's sake.

-- Makes this transaction's commit wait for the disk and for any synchronous standby.
CREATE FUNCTION this_release.insist_on_flush() RETURNS text LANGUAGE sql
RETURN CASE WHEN current_setting('synchronous_commit') NOT IN ('on', 'remote_apply')
            THEN set_config('synchronous_commit', 'on', true) END;

-- Opens every transaction that takes a lock. A `bulk` one, such as an import, may leave the
-- database waiting while its replica computes.
CREATE FUNCTION this_release.prepare_to_write(lock_ms integer, bulk boolean) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    RETURN concat(
        this_release.insist_on_flush(),
        set_config('lock_timeout', lock_ms::text, true),
        set_config('idle_in_transaction_session_timeout', CASE WHEN bulk THEN '40s' ELSE '3s' END, true),
        set_config('statement_timeout', '60s', true),
        -- Marks the transaction as Stockade's own, which `end_frozen_writers` may end.
        pg_advisory_xact_lock_shared(1937010539, CASE WHEN bulk THEN 2 ELSE 0 END));
END $$;

-- A transaction of its own whose commit makes all earlier commits durable, since the log is one
-- sequence. It has to write something, or its commit would wait for nothing.
CREATE FUNCTION this_release.wait_until_durable() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN concat(this_release.insist_on_flush(), pg_logical_emit_message(true, 'stockade', ''));
END $$;

-- Whether a commit may be visible and not yet durable. What a standby has is not for every role to
-- see, so with one the answer is always yes.
CREATE FUNCTION this_release.may_be_unflushed() RETURNS boolean LANGUAGE sql
RETURN current_setting('synchronous_standby_names') <> ''
    OR pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn();

-- A replica that freezes in the middle of a statement outlasts every timeout. Only sessions that
-- wait for their client are ended: never one that waits for a standby to confirm its commit.
CREATE FUNCTION this_release.end_frozen_writers() RETURNS bigint LANGUAGE sql
RETURN (
    SELECT count(pg_terminate_backend(a.pid))
    FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.classid = 1937010539 AND l.objid IN (0, 2) AND l.objsubid = 2
      AND a.datname = current_database()
      AND a.wait_event IN ('ClientRead', 'ClientWrite')
      AND a.state_change < clock_timestamp()
          - CASE l.objid WHEN 0 THEN interval '1900 ms' ELSE interval '30 s' END);

-- Locks items, then their sales and these, each in order. An item's lock yields its latest row and
-- holds it in its sale. Sales take advisory locks because those queue fairly: a pause is never
-- starved by a stream of orders.
CREATE FUNCTION this_release.lock_items(
    skus text[], INOUT sales text[], OUT items this_release.item_record[]
) LANGUAGE plpgsql AS $$
BEGIN
    SELECT coalesce(array_agg(item), '{}'), sales || array_agg(sale) FILTER (WHERE sale IS NOT NULL)
    INTO items, sales
    FROM (SELECT i AS item, i.sale FROM this_release.item_record i WHERE i.sku = ANY (skus)
          ORDER BY i.sku FOR NO KEY UPDATE) locked;

    IF sales <> '{}' THEN
        PERFORM pg_advisory_xact_lock(1937010540, lock_key)
        FROM (SELECT DISTINCT hashtext(sale) AS lock_key FROM unnest(sales) sale ORDER BY 1) keys;
    END IF;
END $$;

-- Takes the locks, and only then reads the rest: an earlier snapshot would miss what it waited for.
CREATE FUNCTION this_release.lock_facts(
    needs this_release.needs, lock_ms integer, bulk boolean, thorough boolean
) RETURNS this_release.facts LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- An assignment, unlike PERFORM, starts no executor.
    prepared text := this_release.prepare_to_write(lock_ms, bulk);
    locked record;
BEGIN
    IF needs.order_ids <> '{}' THEN
        needs := this_release.with_order_items(needs);
    END IF;
    locked := this_release.lock_items(needs.skus, needs.sales);
    needs.sales := locked.sales;
    RETURN this_release.facts_about(locked.items, needs, thorough);
END $$;

-- Which of these items, sales and orders could not be changed now, and a name for each transaction
-- that is in the way. It waits for nobody.
CREATE FUNCTION this_release.lock_holders(asked_skus text[], asked_sales text[], asked_orders uuid[])
RETURNS TABLE (holder text, sku text, sale text, order_id uuid) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH orders AS MATERIALIZED (
        SELECT id, skus, sale, xmax::text AS holder FROM stockade.orders WHERE id = ANY (asked_orders)
    ), items AS MATERIALIZED (
        SELECT sku, sale, xmax::text AS holder FROM stockade.items
        WHERE sku = ANY (asked_skus || ARRAY(SELECT DISTINCT unnest(skus) FROM orders))
    ), sales AS MATERIALIZED (
        SELECT id, xmax::text AS holder FROM stockade.sales
        WHERE id = ANY (asked_sales || ARRAY(SELECT sale FROM items UNION SELECT sale FROM orders))
    ), held_sales AS MATERIALIZED (
        SELECT holder, id FROM sales
        WHERE NOT EXISTS (SELECT FROM stockade.sales s WHERE s.id = sales.id
                          FOR NO KEY UPDATE SKIP LOCKED)
        UNION ALL
        SELECT (SELECT min(virtualtransaction) FROM pg_locks
                WHERE locktype = 'advisory' AND granted
                  AND (classid, objid, objsubid) = (1937010540, hashtext(id)::oid, 2)
                  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())), id
        FROM sales WHERE NOT pg_try_advisory_xact_lock(1937010540, hashtext(id))
    ), held_items AS MATERIALIZED (
        SELECT holder, sku FROM items
        WHERE NOT EXISTS (SELECT FROM stockade.items i WHERE i.sku = items.sku
                          FOR NO KEY UPDATE SKIP LOCKED)
        UNION ALL
        SELECT s.holder, i.sku FROM items i JOIN held_sales s ON s.id = i.sale
    ), held_orders AS (
        SELECT holder, id FROM orders
        WHERE NOT EXISTS (SELECT FROM stockade.orders o WHERE o.id = orders.id
                          FOR NO KEY UPDATE SKIP LOCKED)
        UNION SELECT i.holder, o.id FROM orders o JOIN held_items i ON i.sku = ANY (o.skus)
        UNION SELECT s.holder, o.id FROM orders o JOIN held_sales s ON s.id = o.sale
    )
    SELECT * FROM (
        SELECT holder COLLATE "default", sku COLLATE "default", NULL::text, NULL::uuid FROM held_items
        UNION ALL SELECT holder, NULL, id COLLATE "default", NULL FROM held_sales
        UNION ALL SELECT holder, NULL, NULL, id FROM held_orders) held (holder)
    WHERE holder IS NOT NULL;
END $$;

CREATE FUNCTION this_release.check_writable() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_read_only') = 'on' THEN
        RAISE read_only_sql_transaction USING MESSAGE = 'the database is read-only';
    END IF;
END $$;

-- Fails unless the disk has a megabyte to spare.
CREATE FUNCTION this_release.take_some_space() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMPORARY TABLE stockade_space ON COMMIT DROP AS SELECT generate_series(1, 30000);
END $$;
