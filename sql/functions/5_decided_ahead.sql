-- Stores a batch that was decided before its locks were taken, if all that it assumed is still so.
-- The locks are then never held while a message crosses the network.

-- src/domain/ledger/ahead.rs describes the fields.
CREATE TYPE this_release.assumptions AS (
    earliest timestamptz, latest timestamptz,
    skus text[], items this_release.item_record[], least_available bigint[],
    sale_ids text[], sales this_release.sale_record[], most_taken bigint[]);

-- `new_buyers` are the fingerprints of buyers who must have no orders. If it stores the changes, it
-- also returns the items and sales as it found them, and the time.
CREATE FUNCTION this_release.record_if_true(
    assumed this_release.assumptions, new_buyers bigint[], changes this_release.changes,
    lock_ms integer,
    OUT stored boolean, OUT items this_release.item_record[], OUT sales this_release.sale_record[],
    OUT now timestamptz
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    prepared text := this_release.prepare_to_write(lock_ms, false);
    locked record := this_release.lock_items(assumed.skus, assumed.sale_ids);
    item this_release.item_record;
    sale this_release.sale_record;
    assumed_item this_release.item_record;
    assumed_sale this_release.sale_record;
    place integer := 0;
BEGIN
    -- Each statement from here on has a later snapshot than the locks.
    items := locked.items;
    sales := '{}';
    IF assumed.sale_ids <> '{}' THEN
        sales := ARRAY(
            SELECT s FROM this_release.sale_record s WHERE s.id = ANY (assumed.sale_ids) ORDER BY s.id);
    END IF;
    stored := cardinality(items) = cardinality(assumed.items)
        AND cardinality(sales) = cardinality(assumed.sales)
        AND clock_timestamp() BETWEEN assumed.earliest AND assumed.latest;

    -- Only the counts may differ. Whole records are compared, so no new setting can be overlooked.
    FOREACH item IN ARRAY items LOOP
        place := place + 1;
        assumed_item := assumed.items[place];
        stored := stored AND item.available >= assumed.least_available[place];
        item.total := assumed_item.total;
        item.available := assumed_item.available;
        item.held := assumed_item.held;
        item.sold := assumed_item.sold;
        stored := stored AND item IS NOT DISTINCT FROM assumed_item;
    END LOOP;
    place := 0;
    FOREACH sale IN ARRAY sales LOOP
        place := place + 1;
        assumed_sale := assumed.sales[place];
        stored := stored AND sale.held + sale.sold <= assumed.most_taken[place];
        sale.held := assumed_sale.held;
        sale.sold := assumed_sale.sold;
        stored := stored AND sale IS NOT DISTINCT FROM assumed_sale;
    END LOOP;

    -- An item's history is paged by time, so two of its batches may not share a microsecond.
    IF stored THEN
        stored := NOT EXISTS (SELECT FROM stockade.orders o WHERE o.buyer_print = ANY (new_buyers))
            AND NOT EXISTS (
                SELECT FROM stockade.movements m WHERE m.sku = ANY (assumed.skus) AND m.at = changes.at);
    END IF;
    IF stored THEN
        stored := this_release.record(changes);
    END IF;
    now := clock_timestamp();
END $$;
