# Example Prometheus rules. They expect the replicas to be scraped as the job "stockade".
# The thresholds are a start: set them from a rehearsal of your own sale.
# A rule's `for` is well above its [window]. Otherwise one brief fault, which stays in the window
# for that long, would raise the alert after it had passed.
groups:
  - name: stockade
    rules:
      - alert: StockadeReplicaDown
        expr: up{job="stockade"} == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer. The other replicas take its orders."

      - alert: StockadeDown
        expr: absent(up{job="stockade"} == 1)
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: No replica answers.

      - alert: StockadeDatabaseUnavailable
        expr: sum(rate(stockade_requests_total{code="unavailable"}[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Requests fail because the primary is unreachable, read-only or locked.

      - alert: StockadeCommitsUnconfirmed
        expr: sum(increase(stockade_requests_total{code="outcome_unknown"}[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Commits went unanswered. Check the synchronous standby, and that callers retry.

      - alert: StockadeInternalErrors
        expr: sum(increase(stockade_requests_total{code="internal_error"}[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A command was rejected by the database, or hit a bug. The log has the cause.

      - alert: StockadeSheddingOrders
        expr: >
          sum(rate(stockade_orders_total{code="overloaded"}[1m]))
          / sum(rate(stockade_orders_total[1m])) > 0.05
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of orders are turned away as overloaded."

      - alert: StockadePaymentsWaiting
        expr: min_over_time(stockade_waiting_changes[1m]) > 1000
        labels: { severity: critical }
        annotations:
          summary: "Confirmations and cancellations are queueing on {{ $labels.instance }}."

      - alert: StockadeSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(stockade_commit_seconds_bucket[1m]))) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Batches are slow. Check the disk, the standby and long transactions.

      # Requests that wait for a silent Redis are slow too, and that has its own alert.
      - alert: StockadeSlowAnswers
        expr: >
          histogram_quantile(0.99, sum by (le) (rate(stockade_request_seconds_bucket[1m]))) > 1
          unless on () stockade_redis_down == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One request in a hundred takes more than a second.

      - alert: StockadeHoldsExpireLate
        expr: histogram_quantile(0.9, sum by (le) (rate(stockade_expiry_lag_seconds_bucket[1m]))) > 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Units of expired holds are slow to go back on sale.

      - alert: StockadeRedisDown
        expr: stockade_redis_down == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so its waiting rooms admit nobody."

      # Either attempts keep failing, or, in a quiet shop, none has succeeded for half an hour.
      - alert: StockadeWebhooksFailing
        expr: >
          sum by (endpoint) (increase(stockade_webhook_attempts_total{outcome="failed"}[1m])) > 0
          or (sum by (endpoint) (increase(stockade_webhook_attempts_total{outcome="failed"}[30m])) > 0
            unless sum by (endpoint) (increase(stockade_webhook_attempts_total{outcome="accepted"}[30m])) > 0)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Webhooks to {{ $labels.endpoint }} are failing, and are being tried again."

      - alert: StockadeWebhooksBehind
        expr: max by (endpoint) (stockade_webhook_lag_seconds) > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Webhooks to {{ $labels.endpoint }} are {{ $value | humanizeDuration }} behind. It takes them too slowly."

      - alert: StockadeWebhookDeadLetters
        expr: sum by (endpoint) (increase(stockade_webhook_attempts_total{outcome="dead"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Webhooks to {{ $labels.endpoint }} have run out of attempts. Redeliver or discard them."
