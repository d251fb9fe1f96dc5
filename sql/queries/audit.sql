-- Recomputes every count from the orders and from the journal. It is one statement, so it reads one
-- snapshot and is right while orders are being placed. Returns what disagrees.
--
-- If $1 names a test sale, only its rows are read. Its orders' ids are no less than $2.
WITH sales AS NOT MATERIALIZED (
    SELECT * FROM stockade.sales WHERE $1::text IS NULL OR id = $1
), items AS NOT MATERIALIZED (
    SELECT * FROM stockade.items WHERE $1 IS NULL OR sale = $1
), tallies AS NOT MATERIALIZED (
    SELECT * FROM stockade.tallies WHERE $1 IS NULL OR sale = $1
), movements AS NOT MATERIALIZED (
    SELECT * FROM stockade.movements WHERE $1 IS NULL OR sku = ANY (ARRAY(SELECT sku FROM items))
), orders AS NOT MATERIALIZED (
    SELECT * FROM stockade.orders WHERE $1 IS NULL OR (sale = $1 AND id >= $2)
), payments AS NOT MATERIALIZED (
    SELECT * FROM stockade.payments WHERE $1 IS NULL OR order_id = ANY (ARRAY(SELECT id FROM orders))
), refunds AS NOT MATERIALIZED (
    SELECT * FROM stockade.refunds WHERE $1 IS NULL OR order_id = ANY (ARRAY(SELECT id FROM orders))
), deadlines AS NOT MATERIALIZED (
    SELECT * FROM stockade.deadlines WHERE EXISTS (SELECT FROM orders WHERE status = 'held')
), ordered AS MATERIALIZED (
    SELECT sku, sale,
           coalesce(sum(quantity) FILTER (WHERE status = 'held'), 0) AS held,
           coalesce(sum(quantity - coalesce(restocked, 0))
               FILTER (WHERE status IN ('confirmed', 'refunded')), 0) AS sold
    FROM (SELECT sale, status, unnest(skus) AS sku, unnest(quantities) AS quantity,
                 unnest(restocked) AS restocked
          FROM orders) lines
    GROUP BY sku, sale
), journalled AS MATERIALIZED (
    SELECT sku, sale, sum(available) AS available, sum(held) AS held, sum(sold) AS sold,
           sum(short) AS short
    FROM movements GROUP BY sku, sale
), compared (kind, id, field, source, stored, recomputed) AS (
    SELECT 'item', sku, c.*
    FROM items i
    FULL JOIN (SELECT sku, sum(held) AS held, sum(sold) AS sold FROM ordered GROUP BY sku) o
        USING (sku)
    FULL JOIN (SELECT sku, sum(available) AS available, sum(held) AS held, sum(sold) AS sold,
                      sum(short) AS short
               FROM journalled GROUP BY sku) j USING (sku),
    LATERAL (VALUES
        ('held', 'orders', i.held, o.held),
        ('sold', 'orders', i.sold, o.sold),
        ('total', 'journal', i.total, j.available + j.held + j.sold),
        ('available', 'journal', i.available, j.available),
        ('available', 'zero', least(i.available, 0), 0),
        ('short', 'journal', i.short, j.short),
        ('held', 'journal', i.held, j.held),
        ('sold', 'journal', i.sold, j.sold)) c
    UNION ALL
    SELECT 'sale', id, c.*
    FROM sales s
    FULL JOIN (SELECT sale AS id, sum(held) AS held, sum(sold) AS sold
               FROM ordered WHERE sale IS NOT NULL GROUP BY sale) o USING (id)
    FULL JOIN (SELECT sale AS id, sum(held) AS held, sum(sold) AS sold
               FROM journalled WHERE sale IS NOT NULL GROUP BY sale) j USING (id),
    LATERAL (VALUES
        ('held', 'orders', s.held, o.held),
        ('sold', 'orders', s.sold, o.sold),
        ('held', 'journal', s.held, j.held),
        ('sold', 'journal', s.sold, j.sold)) c
    UNION ALL
    SELECT 'buyer', t.buyer, 'units of ' || coalesce(nullif(t.sku, ''), t.sale), 'orders',
           t.units, o.units
    FROM tallies t
    LEFT JOIN (
        SELECT o.buyer, coalesce(o.sale, '') AS sale, scope.sku,
               sum(line.quantity - coalesce(line.restocked, 0)) AS units
        FROM orders o,
             unnest(o.skus, o.quantities, o.restocked) line (sku, quantity, restocked),
             LATERAL (VALUES (line.sku), ('')) scope (sku)
        WHERE o.buyer_print = ANY (ARRAY(SELECT stockade.fingerprint(buyer) FROM tallies))
          AND o.status NOT IN ('cancelled', 'expired')
        GROUP BY 1, 2, 3) o USING (buyer, sale, sku)
    UNION ALL
    -- A hold with no deadline would never expire. EXCEPT would keep every hold in memory.
    SELECT 'order', replace(id::text, '-', ''), 'deadlines', 'orders', 0, 1
    FROM (SELECT id, false AS scheduled FROM orders WHERE status = 'held'
          UNION ALL SELECT unnest(order_ids), true FROM deadlines) holds
    GROUP BY id HAVING NOT bool_or(scheduled)
    UNION ALL
    SELECT 'order', replace(id::text, '-', ''), 'refunded', 'refunds', o.units, r.units
    FROM (SELECT id, sum(units) AS units FROM orders, unnest(refunded) units
          WHERE refunded IS NOT NULL GROUP BY id) o
    FULL JOIN (SELECT order_id AS id, sum(line.quantity) AS units
               FROM refunds, unnest(lines) line GROUP BY order_id) r USING (id)
    UNION ALL
    -- Payments have no foreign key. One that bought something needs an order that was sold.
    SELECT 'payment', p.reference, 'order', 'orders', 1, 0
    FROM payments p
    WHERE NOT EXISTS (
        SELECT FROM orders o WHERE o.id = p.order_id
        AND (p.refund_reason IS NOT NULL OR o.status IN ('confirmed', 'refunded')))
)
SELECT kind, id, field, source, coalesce(stored, 0)::bigint AS stored,
       coalesce(recomputed, 0)::bigint AS recomputed
FROM compared
WHERE coalesce(stored, 0) <> coalesce(recomputed, 0)
ORDER BY kind, id, field, source
LIMIT 1000
