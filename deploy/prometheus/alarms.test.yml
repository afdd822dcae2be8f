# For `promtool test rules`: which alarms sound, and that none does on a healthy pair.
rule_files: [alarms.yml]
evaluation_interval: 30s

tests:
  - name: one of two dispatchers holds the broker
    interval: 1m
    input_series:
      - { series: 'up{job="hailer", instance="a"}', values: 1x5 }
      - { series: 'hailer_database_up{instance="a"}', values: 1x5 }
      - { series: 'hailer_broker_up{instance="a", broker="city"}', values: 1x5 }
      - { series: 'hailer_broker_up{instance="b", broker="city"}', values: 0x5 }
      - { series: 'hailer_broker_failures_total{broker="city"}', values: 0 1 1 1 1 1 }
      - { series: 'hailer_backlog_age_seconds{broker="city", tier="low"}', values: 0+60x5 }
      - { series: 'hailer_recipients_total{broker="city", outcome="confirmed"}', values: 0+9x5 }
      - { series: 'hailer_task_up{task="mirror"}', values: 1 1 1 1 0 1 }
      - { series: 'hailer_task_restarts_total{task="mirror"}', values: 0x5 }
      - { series: 'hailer_shed_total{instance="a", kind="lookups"}', values: 1 1 1 1 9 9 }
      - { series: hailer_alerts_held, values: 0 0 0 0 1 1 }
      - { series: hailer_alerts_in_trouble, values: 0x5 }
      - { series: hailer_configuration_applied, values: 1x5 }
      - { series: hailer_tokens_expiring, values: 0x5 }
      - { series: hailer_router_down, values: 0x5 }
      - { series: hailer_peers_down, values: 0 0 0 0 1 0 }
      - { series: hailer_peers_in_trouble, values: 0 0 0 0 1 0 }
      - { series: 'hailer_shape_failed{broker="city"}', values: 0x5 }
      - { series: 'hailer_standing_tests_failing{broker="city"}', values: 0x5 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 5m, exp_samples: [] }

  - name: everything is wrong
    interval: 1m
    input_series:
      - { series: 'up{job="hailer", instance="a"}', values: 0x5 }
      - { series: 'hailer_database_up{instance="b"}', values: 0x5 }
      - { series: 'hailer_broker_up{instance="b", broker="city"}', values: 0x5 }
      - { series: 'hailer_broker_failures_total{broker="city"}', values: 0+3x5 }
      - { series: 'hailer_backlog_age_seconds{broker="city", tier="high"}', values: 40x5 }
      - { series: 'hailer_backlog_age_seconds{broker="city", tier="low"}', values: 700x5 }
      - { series: 'hailer_recipients_total{broker="city", outcome="refused"}', values: 0 0 1 1 1 1 }
      - { series: 'hailer_task_up{task="mirror"}', values: 0x5 }
      - { series: 'hailer_task_restarts_total{task="mirror"}', values: 0+1x5 }
      - { series: 'hailer_shed_total{instance="b", kind="warnings"}', values: 0 0 1 1 1 1 }
      - { series: 'hailer_shed_total{instance="b", kind="lookups"}', values: 1+9x5 }
      - { series: hailer_alerts_held, values: 1x5 }
      - { series: hailer_alerts_in_trouble, values: 1x5 }
      - { series: hailer_configuration_applied, values: 0x5 }
      - { series: hailer_tokens_expiring, values: 1x5 }
      - { series: hailer_router_down, values: 1x5 }
      - { series: hailer_peers_down, values: 1x5 }
      - { series: hailer_peers_in_trouble, values: 1x5 }
      - { series: 'hailer_shape_failed{broker="city"}', values: 1x5 }
      - { series: 'hailer_standing_tests_failing{broker="city"}', values: 1x5 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="HailerDown"}', value: 1 }
          - { labels: '{alertname="HailerDispatcherDown"}', value: 1 }
          - { labels: '{alertname="HailerDatabaseDown"}', value: 1 }
          - { labels: '{alertname="HailerTaskFailing"}', value: 1 }
          - { labels: '{alertname="HailerTaskPanicked"}', value: 1 }
          - { labels: '{alertname="HailerWarningTurnedAway"}', value: 1 }
          - { labels: '{alertname="HailerSheddingLoad"}', value: 1 }
          - { labels: '{alertname="HailerBrokerDown"}', value: 1 }
          - { labels: '{alertname="HailerBrokerUnsteady"}', value: 1 }
          - { labels: '{alertname="HailerUrgentBacklog"}', value: 1 }
          - { labels: '{alertname="HailerBacklog"}', value: 1 }
          - { labels: '{alertname="HailerMessagesRefused"}', value: 1 }
          - { labels: '{alertname="HailerAlertAwaitsApproval"}', value: 1 }
          - { labels: '{alertname="HailerAlertInTrouble"}', value: 1 }
          - { labels: '{alertname="HailerStandingTestFailing"}', value: 1 }
          - { labels: '{alertname="HailerShapeFailed"}', value: 1 }
          - { labels: '{alertname="HailerRouterDown"}', value: 1 }
          - { labels: '{alertname="HailerPeerDown"}', value: 1 }
          - { labels: '{alertname="HailerPeerAlertNotTaken"}', value: 1 }
          - { labels: '{alertname="HailerConfigurationNotApplied"}', value: 1 }
          - { labels: '{alertname="HailerTokenExpiring"}', value: 1 }

  - name: a warning that was turned away sounds for a while, each time
    interval: 1m
    input_series:
      - { series: 'hailer_shed_total{kind="warnings"}', values: 1x29 2x5 }
    promql_expr_test:
      - { expr: 'ALERTS{alertname="HailerWarningTurnedAway"}', eval_time: 25m, exp_samples: [] }
      - expr: count(ALERTS{alertname="HailerWarningTurnedAway"})
        eval_time: 32m
        exp_samples: [{ labels: '{}', value: 1 }]
