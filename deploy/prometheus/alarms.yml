# Alarms for an installation whose dispatchers are scraped under the job `hailer`. Every dispatcher
# reports the same backlog, hence `max`. Page people by a way that does not pass through Hailer.
groups:
  - name: hailer
    rules:
      - alert: HailerDown
        expr: absent(up{job="hailer"} == 1)
        for: 30s
        labels: { severity: page }
        annotations:
          summary: No dispatcher answers, so no alert can be raised.

      - alert: HailerDispatcherDown
        expr: up{job="hailer"} == 0
        for: 2m
        labels: { severity: ticket }
        annotations:
          summary: "The dispatcher at {{ $labels.instance }} does not answer."

      - alert: HailerDatabaseDown
        expr: hailer_database_up == 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot reach Postgres, and refuses new alerts."

      - alert: HailerTaskFailing
        expr: hailer_task_up == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The task {{ $labels.task }} keeps failing on {{ $labels.instance }}. /v1/status says why."

      - alert: HailerTaskPanicked
        expr: increase(hailer_task_restarts_total[15m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "The task {{ $labels.task }} panicked on {{ $labels.instance }}, and was restarted."

      - alert: HailerWarningTurnedAway
        expr: increase(hailer_shed_total{kind="warnings"}[15m]) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} turned away an alert, update or cancel. Check that it was sent again."

      - alert: HailerSheddingLoad
        expr: sum by (instance, kind) (increase(hailer_shed_total{kind!="warnings"}[2m])) > 0
        for: 3m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} keeps turning away {{ $labels.kind }}. Its log says why."

      - alert: HailerBrokerDown
        expr: max by (broker) (hailer_broker_up) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "No dispatcher is connected to {{ $labels.broker }}. `hailer check` says why."

      - alert: HailerBrokerUnsteady
        expr: sum by (broker) (increase(hailer_broker_failures_total[15m])) > 5
        labels: { severity: ticket }
        annotations:
          summary: "Connections to {{ $labels.broker }} keep failing."

      - alert: HailerUrgentBacklog
        expr: max by (broker, tier) (hailer_backlog_age_seconds{tier=~"high|dispatch"}) > 30
        labels: { severity: page }
        annotations:
          summary: "The {{ $labels.tier }} tier has waited over 30 s for {{ $labels.broker }}."

      # With `max_rate`, set this to more than your largest alert takes.
      - alert: HailerBacklog
        expr: max by (broker, tier) (hailer_backlog_age_seconds{tier=~"medium|low"}) > 600
        labels: { severity: page }
        annotations:
          summary: "The {{ $labels.tier }} tier has waited over 10 min for {{ $labels.broker }}."

      - alert: HailerMessagesRefused
        expr: sum by (broker) (increase(hailer_recipients_total{outcome="refused"}[15m])) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.broker }} has refused messages, whose recipients were not told."

      - alert: HailerAlertAwaitsApproval
        expr: max(hailer_alerts_held) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: An alert is held until a second person approves it.

      - alert: HailerAlertInTrouble
        expr: max(hailer_alerts_in_trouble) > 0
        labels: { severity: page }
        annotations:
          summary: A live alert has not reached its people. `hailer alert list` says which, and why.

      - alert: HailerStandingTestFailing
        expr: max by (broker) (hailer_standing_tests_failing) > 0
        labels: { severity: page }
        annotations:
          summary: "A test through {{ $labels.broker }} got no receipt, so its gateway may be dead."

      - alert: HailerShapeFailed
        expr: max by (broker) (hailer_shape_failed) == 1
        labels: { severity: page }
        annotations:
          summary: "Messages went to {{ $labels.broker }} in a shape that its consumers may not read. The status says why."

      - alert: HailerRouterDown
        expr: hailer_router_down == 1 or increase(hailer_router_requests_total{outcome="failed"}[15m]) > 2
        for: 2m
        labels: { severity: ticket }
        annotations:
          summary: The router fails, so units are chosen by straight lines. `hailer check` says why.

      - alert: HailerPeerDown
        expr: max(hailer_peers_down) > 0
        for: 2m
        labels: { severity: ticket }
        annotations:
          summary: A neighbouring agency is out of touch, so nothing crosses to or from it. `hailer peer list` says why.

      - alert: HailerPeerAlertNotTaken
        expr: max(hailer_peers_in_trouble) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: An alert has not crossed to or from a neighbouring agency, so people may not be warned. `hailer peer list` says why.

      - alert: HailerConfigurationNotApplied
        expr: hailer_configuration_applied == 0
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} refused a reload, or needs a restart to apply it. /v1/status says which."

      - alert: HailerTokenExpiring
        expr: max(hailer_tokens_expiring) > 0
        labels: { severity: ticket }
        annotations:
          summary: A token that can send alerts has expired, or will within two weeks. See `hailer token list`.
