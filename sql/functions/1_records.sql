-- The files in this folder are edited in place. Each release installs them, in order, into a schema
-- of its own, whose name takes the place of `this_release` here and in every query. So rows cross
-- in exactly the shapes that this release knows, whatever columns later migrations add.
--
-- This file has the records that src/postgres/wire reads and writes, field by field in this order.

CREATE TYPE this_release.price AS (amount bigint, currency text);

CREATE FUNCTION this_release.price_of(amount bigint, currency text) RETURNS this_release.price
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN amount IS NOT NULL THEN ROW(amount, currency)::this_release.price END;

CREATE VIEW this_release.item_record AS
SELECT sku, name, this_release.price_of(price, currency) AS price, per_buyer_limit, sale, starts_at,
       ends_at, total, available, held, sold, short, counted_at
FROM stockade.items;

-- Inserts new items, with the folded form of each SKU, and saves the settings of edited ones.
CREATE FUNCTION this_release.save_items(
    created this_release.item_record[], folded_skus text[], edited this_release.item_record[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stockade.items (sku, folded_sku, name, price, currency, per_buyer_limit, sale,
                                starts_at, ends_at, total, available, counted_at)
    SELECT sku, folded, name, (price).amount, (price).currency, per_buyer_limit, sale,
           starts_at, ends_at, total, available, counted_at
    FROM (SELECT (item).*, folded
          FROM (SELECT unnest(created) AS item, unnest(folded_skus) AS folded) sent) new;

    UPDATE stockade.items i
    SET name = e.name, price = (e.price).amount, currency = (e.price).currency,
        per_buyer_limit = e.per_buyer_limit, sale = e.sale, starts_at = e.starts_at,
        ends_at = e.ends_at
    FROM unnest(edited) e WHERE i.sku = e.sku;
END $$;

CREATE VIEW this_release.sale_record AS
SELECT id, name, starts_at, ends_at, paused, per_buyer_limit, capacity, hold_seconds, public,
       admission, test, held, sold
FROM stockade.sales;

CREATE VIEW this_release.payment_record AS
SELECT id, order_id, reference, this_release.price_of(amount, currency) AS amount, created_at,
       refund_reason, settled_at, settlement_reference
FROM stockade.payments;

CREATE VIEW this_release.refund_record AS
SELECT id, order_id, key, lines, remainder, restock,
       this_release.price_of(amount, currency) AS amount, reference, created_at
FROM stockade.refunds;

CREATE VIEW this_release.restock_record AS
SELECT id, sku, key, quantity, expected_available, expected_total, set_unsold, as_of, reason
FROM stockade.restocks;

CREATE VIEW this_release.order_record AS
SELECT id, created_at, expires_at, confirmed_at, closed_at, status, test, buyer, key, sale,
       currency, skus, quantities, unit_prices, refunded, restocked, metadata::text, pass_lapses_at,
       history,
       ARRAY(SELECT p FROM this_release.payment_record p WHERE p.order_id = o.id) AS payments,
       CASE WHEN refunded IS NOT NULL THEN
           ARRAY(SELECT r FROM this_release.refund_record r WHERE r.order_id = o.id)
       END AS refunds
FROM stockade.orders o;
