-- What every replica does by the clock.

-- Hands out about `most` holds that are due, and puts their deadlines off for two seconds, so that
-- other replicas leave them alone unless this one dies. A deadline with nothing left is deleted.
CREATE FUNCTION this_release.claim_due_holds(most integer, OUT due uuid[], OUT more boolean)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    deadline record;
    lapsed uuid[];
    examined integer := 0;
BEGIN
    due := '{}';
    more := false;
    FOR deadline IN
        SELECT d.id, d.order_ids FROM stockade.deadlines d WHERE d.due_at <= now()
        ORDER BY d.due_at FOR UPDATE SKIP LOCKED
    LOOP
        lapsed := ARRAY(
            SELECT o.id FROM stockade.orders o
            WHERE o.id = ANY (deadline.order_ids) AND (o.status = 'held') IS TRUE
              AND o.expires_at <= now());
        IF lapsed = '{}' THEN
            DELETE FROM stockade.deadlines d WHERE d.id = deadline.id;
        ELSE
            UPDATE stockade.deadlines d SET due_at = now() + interval '2 s' WHERE d.id = deadline.id;
            due := array_cat(due, lapsed);
        END IF;
        examined := examined + cardinality(deadline.order_ids);
        more := examined >= most;
        EXIT WHEN more;
    END LOOP;
END $$;

-- Gives committed events their positions. A later change to an order waits for the earlier one's
-- commit before it takes its id, so numbering by id keeps each order's events in order.
CREATE FUNCTION this_release.number_events(OUT head bigint, OUT more boolean) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    most CONSTANT integer := 2000;
BEGIN
    more := false;
    IF NOT EXISTS (SELECT FROM stockade.events WHERE position IS NULL) THEN
        head := (SELECT f.head FROM stockade.feed f WHERE only_row);
        RETURN;
    END IF;

    PERFORM this_release.prepare_to_write(1000, false);
    SELECT f.head INTO head FROM stockade.feed f WHERE only_row FOR UPDATE;
    WITH numbered AS (
        UPDATE stockade.events e SET position = head + next.events
        FROM (SELECT place, sum(size) OVER (ORDER BY id) AS events
              FROM (SELECT ctid AS place, id, cardinality(contents) AS size FROM stockade.events
                    WHERE position IS NULL ORDER BY id LIMIT most) oldest) next
        WHERE e.ctid = next.place
        RETURNING e.position)
    SELECT coalesce(max(position), head), count(*) = most INTO head, more FROM numbered;
    UPDATE stockade.feed SET head = number_events.head WHERE only_row;
END $$;
