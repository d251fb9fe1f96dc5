-- Design 10: a row for each unit, claimed with SKIP LOCKED. Orders never wait for one another, so
-- PostgreSQL commits many with one flush. `bench.units` says how many rows there are.
CREATE TABLE free_units AS
SELECT sku, number FROM stockade.items, generate_series(1, current_setting('bench.units')::bigint) number;
ALTER TABLE free_units ADD PRIMARY KEY (sku, number);

-- One round trip. The search starts at a random unit, so that it passes neither the units that
-- others have locked nor the dead rows of those sold, and only then starts again from the first.
CREATE FUNCTION claim(
    new_id uuid, new_buyer text, new_key text, wanted text, quantity bigint, random_unit bigint,
    new_buyer_print bigint, new_key_print bigint
) RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    -- No item is locked, so this is what keeps a buyer's orders from racing past the limit.
    buyer_lock text := pg_advisory_xact_lock(new_buyer_print);
    earlier record;
    used bigint := 0;
    start bigint;
    claimed tid[];
BEGIN
    FOR earlier IN
        SELECT id, key_print, quantities FROM stockade.orders WHERE buyer_print = new_buyer_print
    LOOP
        IF earlier.key_print = new_key_print THEN RETURN earlier.id; END IF;
        used := used + earlier.quantities[1];
    END LOOP;
    IF used + quantity > 2 THEN RETURN NULL; END IF;

    FOREACH start IN ARRAY ARRAY[random_unit, 0] LOOP
        claimed := ARRAY(SELECT ctid FROM free_units WHERE sku = wanted COLLATE "C" AND number >= start
                         ORDER BY number LIMIT quantity FOR UPDATE SKIP LOCKED);
        CONTINUE WHEN cardinality(claimed) < quantity;
        WITH taken AS (DELETE FROM free_units WHERE ctid = ANY (claimed))
        INSERT INTO stockade.orders (id, created_at, expires_at, status, test, buyer, key, currency,
                                     skus, quantities, unit_prices, buyer_print, key_print)
        VALUES (new_id, now(), now() + interval '10 min', 'held', false, new_buyer, new_key, 'USD',
                ARRAY[wanted], ARRAY[quantity], '{12990}', new_buyer_print, new_key_print);
        RETURN new_id;
    END LOOP;
    RETURN NULL;
END $$;
