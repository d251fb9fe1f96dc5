-- Removes test sale $1 and every trace of it. Deadlines are left to the sweep, which drops them.
-- As joins, these would read the whole of any table that has grown since it was last analysed.
WITH gone_items AS (
    DELETE FROM stockade.items WHERE sale = $1 RETURNING sku
), gone_movements AS (
    DELETE FROM stockade.movements WHERE sku = ANY (ARRAY(SELECT sku FROM gone_items))
    RETURNING cause, subjects
), gone_orders AS (
    DELETE FROM stockade.orders
    WHERE id = ANY (ARRAY(SELECT unnest(subjects) FROM gone_movements WHERE cause = 'placed'))
    RETURNING id
), gone_payments AS (
    DELETE FROM stockade.payments WHERE order_id = ANY (ARRAY(SELECT id FROM gone_orders))
), gone_refunds AS (
    DELETE FROM stockade.refunds WHERE order_id = ANY (ARRAY(SELECT id FROM gone_orders))
), gone_restocks AS (
    DELETE FROM stockade.restocks WHERE sku = ANY (ARRAY(SELECT sku FROM gone_items))
), gone_tallies AS (
    DELETE FROM stockade.tallies WHERE sale = $1
), gone_events AS (
    DELETE FROM stockade.events WHERE test_sale = $1
)
DELETE FROM stockade.sales WHERE id = $1
