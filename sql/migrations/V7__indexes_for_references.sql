-- A search of orders finds them by the reference of a refund, or of a payment that was paid back.
CREATE INDEX refunds_by_reference ON stockade.refunds (reference) WHERE reference IS NOT NULL;
CREATE INDEX payments_by_settlement ON stockade.payments (settlement_reference)
    WHERE settlement_reference IS NOT NULL;
