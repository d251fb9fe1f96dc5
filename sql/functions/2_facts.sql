-- Finds what the rules in src/domain need in order to decide a batch.
--
-- Plans in these functions are cached, and may be made while the tables are empty. The functions
-- that are called from outside therefore turn sequential scans off, and joins are written as
-- `column = ANY (ARRAY[value])`, which only an index look-up can serve: a plain `=` would let the
-- planner walk the whole of a table that it believes empty.

-- src/domain/ledger/needs.rs describes the fields of this, and facts.rs those of the next four.
CREATE TYPE this_release.needs AS (
    skus text[], sales text[], order_ids uuid[], paying uuid[], payment_references text[],
    buyers text, buyer_prints bigint[], key_prints bigint[], line_skus text, pass_holders bigint[],
    restock_skus text[], restock_keys text[], counted_skus text[], counted_at timestamptz[]);

CREATE TYPE this_release.holding AS (
    buyer text, sale text, status stockade.status, pass_lapses_at timestamptz, skus text[],
    quantities bigint[], restocked bigint[], orders bigint);
CREATE TYPE this_release.tally AS (buyer text, sale text, sku text, units bigint);
CREATE TYPE this_release.flow AS (sku text, since timestamptz, units bigint);

CREATE TYPE this_release.facts AS (
    now timestamptz, items this_release.item_record[], sales this_release.sale_record[],
    orders this_release.order_record[], returning_buyers bigint[], holdings this_release.holding[],
    tallies this_release.tally[], unread_buyers bigint[], used_references text[],
    restocks this_release.restock_record[], flows this_release.flow[]);

-- Adds the items and sales of the orders that are to change, and leaves out ids that name none.
CREATE FUNCTION this_release.with_order_items(INOUT needs this_release.needs)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT coalesce(array_agg(o.id) FILTER (WHERE line.number = 1), '{}'),
           needs.skus || array_agg(DISTINCT line.sku),
           needs.sales || array_agg(DISTINCT o.sale) FILTER (WHERE o.sale IS NOT NULL)
    INTO needs.order_ids, needs.skus, needs.sales
    FROM stockade.orders o, unnest(o.skus) WITH ORDINALITY line (sku, number)
    WHERE o.id = ANY (needs.order_ids);
END $$;

-- Adds the buyers whose holds are overdue, since a late payment takes its stock again, within limits.
CREATE FUNCTION this_release.with_late_payers(INOUT needs this_release.needs, at timestamptz)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT concat(needs.buyers, string_agg(o.buyer || E'\n', '')),
           needs.buyer_prints || array_agg(o.buyer_print), needs.key_prints || array_agg(o.key_print),
           concat(needs.line_skus, string_agg(line.sku || E'\n', ''))
    INTO needs.buyers, needs.buyer_prints, needs.key_prints, needs.line_skus
    FROM stockade.orders o, unnest(o.skus) line (sku)
    WHERE o.id = ANY (needs.paying) AND o.expires_at <= at;
END $$;

-- Adds what is known of `regulars`, who have too many orders to read in every batch: the orders of
-- their keys, and their tallies wherever a limit applies. Their orders are read only to start a
-- tally or to check a pass, and past a thousand only if `thorough`.
CREATE FUNCTION this_release.with_regulars(
    INOUT facts this_release.facts, INOUT order_ids uuid[], needs this_release.needs,
    regulars bigint[], thorough boolean
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    to_read bigint[];
BEGIN
    WITH lines AS MATERIALIZED (
        SELECT *
        FROM unnest(string_to_array(needs.buyers, E'\n'), needs.buyer_prints, needs.key_prints,
                    string_to_array(needs.line_skus, E'\n')) line (buyer, buyer_print, key_print, sku)
        WHERE buyer_print = ANY (regulars)
    ), scopes AS MATERIALIZED (
        SELECT line.buyer, line.buyer_print, i.sale, scope.sku,
               (SELECT t.units FROM stockade.tallies t
                WHERE (t.buyer, t.sale, t.sku)
                    = (line.buyer, coalesce(i.sale, ''), coalesce(scope.sku, ''))) AS units
        FROM (SELECT DISTINCT buyer, buyer_print, sku FROM lines) line
        JOIN unnest(facts.items) i USING (sku),
        LATERAL (VALUES
            (i.sku, i.per_buyer_limit),
            (NULL, (SELECT s.per_buyer_limit FROM unnest(facts.sales) s WHERE s.id = i.sale))
        ) scope (sku, per_buyer_limit)
        WHERE scope.per_buyer_limit IS NOT NULL
    )
    SELECT order_ids || ARRAY(
               SELECT o.id FROM lines line JOIN stockade.orders o
               ON o.buyer_print = ANY (ARRAY[line.buyer_print])
               AND o.key_print = ANY (ARRAY[line.key_print])),
           ARRAY(SELECT ROW(buyer, sale, sku, units)::this_release.tally FROM scopes),
           ARRAY(SELECT buyer_print FROM scopes WHERE units IS NULL
                 UNION SELECT buyer_print FROM lines WHERE buyer_print = ANY (needs.pass_holders))
    INTO order_ids, facts.tallies, to_read;

    IF to_read <> '{}' THEN
        facts.unread_buyers := ARRAY(
            SELECT print FROM unnest(to_read) print
            WHERE NOT thorough
              AND EXISTS (SELECT FROM stockade.orders o WHERE o.buyer_print = print OFFSET 1000));
        facts.holdings := facts.holdings || ARRAY(
            SELECT ROW(buyer, sale, status, pass_lapses_at, skus, quantities, restocked,
                       count(*))::this_release.holding
            FROM stockade.orders
            WHERE buyer_print = ANY (ARRAY(SELECT unnest(to_read) EXCEPT SELECT unnest(facts.unread_buyers)))
            GROUP BY buyer, sale, status, pass_lapses_at, skus, quantities, restocked);
    END IF;
END $$;

-- All that the rules need beyond these items. Being STABLE, its statements read one snapshot.
CREATE FUNCTION this_release.facts_about(
    items this_release.item_record[], needs this_release.needs, thorough boolean,
    OUT facts this_release.facts
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A buyer with more orders than this is a regular.
    few CONSTANT integer := 16;
    most_probed integer;
    occasional bigint[];
    regulars bigint[];
    added record;
BEGIN
    facts := ROW(clock_timestamp(), coalesce(items, '{}'), '{}', '{}', '{}', '{}', '{}', '{}', '{}',
                 '{}', '{}');

    IF needs.sales <> '{}' THEN
        facts.sales := ARRAY(SELECT s FROM this_release.sale_record s WHERE s.id = ANY (needs.sales));
    END IF;

    IF needs.paying <> '{}' THEN
        needs := this_release.with_late_payers(needs, facts.now);
    END IF;

    -- Most of a crowd has never ordered, which one pass over the index shows. Only the others can
    -- have a key to replay or units to count. This finds a print once for each of their orders.
    IF needs.buyer_prints <> '{}' THEN
        most_probed := 2 * cardinality(needs.buyer_prints) + few;
        facts.returning_buyers := ARRAY(
            SELECT o.buyer_print FROM stockade.orders o WHERE o.buyer_print = ANY (needs.buyer_prints)
            LIMIT most_probed);
        IF cardinality(facts.returning_buyers) = most_probed THEN
            facts.returning_buyers := ARRAY(
                SELECT print FROM (SELECT DISTINCT unnest(needs.buyer_prints)) asked (print),
                LATERAL (SELECT FROM stockade.orders o WHERE o.buyer_print = print LIMIT few + 1) o);
        END IF;
    END IF;

    IF facts.returning_buyers <> '{}' THEN
        SELECT array_agg(print), array_agg(print) FILTER (WHERE orders <= few),
               array_agg(print) FILTER (WHERE orders > few)
        INTO facts.returning_buyers, occasional, regulars
        FROM (SELECT print, count(*) AS orders FROM unnest(facts.returning_buyers) print GROUP BY 1) b;

        SELECT coalesce(array_agg(ROW(buyer, sale, status, pass_lapses_at, skus, quantities, restocked,
                                      1)::this_release.holding), '{}'),
               needs.order_ids
                   || array_agg(id) FILTER (WHERE key_print IN (SELECT unnest(needs.key_prints)))
        INTO facts.holdings, needs.order_ids
        FROM stockade.orders WHERE buyer_print = ANY (occasional);

        IF regulars IS NOT NULL THEN
            added := this_release.with_regulars(facts, needs.order_ids, needs, regulars, thorough);
            facts := added.facts;
            needs.order_ids := added.order_ids;
        END IF;
    END IF;

    IF needs.order_ids <> '{}' THEN
        facts.orders := ARRAY(
            SELECT o FROM this_release.order_record o WHERE o.id = ANY (needs.order_ids));
    END IF;

    IF needs.payment_references <> '{}' THEN
        facts.used_references := ARRAY(
            SELECT p.reference FROM stockade.payments p
            WHERE p.reference = ANY (needs.payment_references));
    END IF;

    IF needs.restock_keys <> '{}' THEN
        facts.restocks := ARRAY(
            SELECT r FROM unnest(needs.restock_skus, needs.restock_keys) asked (sku, key)
            JOIN this_release.restock_record r
                ON r.sku = ANY (ARRAY[asked.sku]) AND r.key = ANY (ARRAY[asked.key]));
    END IF;

    IF needs.counted_skus <> '{}' THEN
        facts.flows := ARRAY(
            SELECT ROW(asked.sku, asked.since, moved.units)::this_release.flow
            FROM unnest(needs.counted_skus, needs.counted_at) asked (sku, since),
            LATERAL (
                SELECT sum(m.available + m.held - m.short) AS units FROM stockade.movements m
                WHERE m.sku = asked.sku AND m.at > asked.since AND m.cause <> 'created'
                  AND CASE WHEN m.cause <> 'restocked' THEN true ELSE (
                      SELECT NOT r.stocktake FROM stockade.restocks r WHERE r.id = m.subjects[1]) END) moved
            WHERE moved.units <> 0);
    END IF;
END $$;

-- Reads one snapshot, and locks nothing.
CREATE FUNCTION this_release.read_facts(needs this_release.needs) RETURNS this_release.facts
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    items this_release.item_record[];
BEGIN
    IF needs.order_ids <> '{}' THEN
        needs := this_release.with_order_items(needs);
    END IF;
    SELECT array_agg(i), needs.sales || array_agg(i.sale) FILTER (WHERE i.sale IS NOT NULL)
    INTO items, needs.sales
    FROM this_release.item_record i WHERE i.sku = ANY (needs.skus);
    RETURN this_release.facts_about(items, needs, false);
END $$;
