# promtool test rules ops/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: every replica is down
    interval: 1m
    input_series:
      - {series: 'tenet_shard_leader{shard="main",instance="a"}', values: 1x9 stale}
      - {series: 'tenet_shard_leader{shard="main",instance="b"}', values: 0x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: TenetShardHasNoLeader}
      - eval_time: 12m
        alertname: TenetShardHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, shard: main}
            exp_annotations:
              summary: Shard main takes no writes. Check that most of its replicas run and can reach each other.
      - eval_time: 2h
        alertname: TenetShardHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, shard: main}
            exp_annotations:
              summary: Shard main takes no writes. Check that most of its replicas run and can reach each other.
  - name: a failover, and then no quorum
    interval: 1m
    input_series:
      - {series: 'tenet_shard_leader{shard="main",instance="a"}', values: 1x4 stale}
      - {series: 'tenet_shard_leader{shard="main",instance="b"}', values: 0x4 1x9 0x9}
    alert_rule_test:
      - {eval_time: 8m, alertname: TenetShardHasNoLeader}
      - eval_time: 18m
        alertname: TenetShardHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, shard: main}
            exp_annotations:
              summary: Shard main takes no writes. Check that most of its replicas run and can reach each other.
  - name: the first internal error, and a later one
    interval: 1m
    input_series:
      - {series: 'tenet_request_duration_seconds_count{operation="shard.write",code="ok"}', values: 0+5x90}
      - {series: 'tenet_request_duration_seconds_count{operation="shard.write",code="internal"}', values: _x20 1x40 2x30}
    alert_rule_test:
      - {eval_time: 19m, alertname: TenetInternalErrors}
      - eval_time: 21m
        alertname: TenetInternalErrors
        exp_alerts:
          - exp_labels: {severity: warning, operation: shard.write}
            exp_annotations:
              summary: Requests for shard.write fail inside tenet. The log has the cause.
      - {eval_time: 45m, alertname: TenetInternalErrors}
      - eval_time: 63m
        alertname: TenetInternalErrors
        exp_alerts:
          - exp_labels: {severity: warning, operation: shard.write}
            exp_annotations:
              summary: Requests for shard.write fail inside tenet. The log has the cause.
      - {eval_time: 85m, alertname: TenetInternalErrors}
  - name: one replica goes and another falls behind
    interval: 1m
    input_series:
      - {series: 'tenet_shard_ready{shard="main",instance="a"}', values: 1x70 stale}
      - {series: 'tenet_shard_ready{shard="main",instance="b"}', values: 1x70 0x20}
    alert_rule_test:
      - {eval_time: 69m, alertname: TenetReplicaMissing}
      - eval_time: 78m
        alertname: TenetReplicaMissing
        exp_alerts:
          - exp_labels: {severity: warning, shard: main}
            exp_annotations:
              summary: Shard main has fewer replicas than an hour ago. One that stopped by itself says why in its log.
      - {eval_time: 75m, alertname: TenetReplicaBehind}
      - eval_time: 83m
        alertname: TenetReplicaBehind
        exp_alerts:
          - exp_labels: {severity: warning, shard: main, instance: b}
            exp_annotations:
              summary: Replica b of main has not caught up.
  - name: a shard in distress from the tenth minute
    interval: 1m
    input_series:
      - {series: 'tenet_shard_leader_changes_total{shard="main"}', values: 1x9 2+1x20}
      - {series: 'tenet_shard_commit_duration_seconds_bucket{shard="main",le="1"}', values: 0+9x10 90x20}
      - {series: 'tenet_shard_commit_duration_seconds_bucket{shard="main",le="5"}', values: 0+9x30}
      - {series: 'tenet_shard_commit_duration_seconds_bucket{shard="main",le="+Inf"}', values: 0+9x30}
      - {series: 'tenet_request_duration_seconds_count{operation="shard.write",code="overloaded"}', values: 0x9 0+9x20}
      - {series: 'tenet_shard_ingest_refusals_total{shard="main"}', values: 0x9 0+1x20}
      - {series: 'tenet_shard_feed_lag{shard="main"}', values: 0x9 5000x20}
      - {series: 'tenet_shard_stream_problems{shard="main"}', values: 0x9 1x20}
      - {series: 'tenet_coordinator_stalled_views', values: 0x9 1x20}
      - {series: 'tenet_coordinator_unreachable_views', values: 0x9 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: TenetFrequentElections}
      - eval_time: 28m
        alertname: TenetFrequentElections
        exp_alerts:
          - exp_labels: {severity: warning, shard: main}
            exp_annotations:
              summary: Shard main keeps changing leader. Look for CPU throttling, a slow disk or lost packets.
      - {eval_time: 9m, alertname: TenetSlowCommits}
      - eval_time: 28m
        alertname: TenetSlowCommits
        exp_alerts:
          - exp_labels: {severity: warning, shard: main}
            exp_annotations:
              summary: Commits on main take over a second. Check its disks.
      - {eval_time: 9m, alertname: TenetOverloaded}
      - eval_time: 28m
        alertname: TenetOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, operation: shard.write}
            exp_annotations:
              summary: Requests for shard.write are being turned away. Batch the writes, or split the shard.
      - {eval_time: 9m, alertname: TenetIngestRefused}
      - eval_time: 28m
        alertname: TenetIngestRefused
        exp_alerts:
          - exp_labels: {severity: warning, shard: main}
            exp_annotations:
              summary: Shard main refused ingested writes. Its refused stream has each, with the reason.
      - {eval_time: 9m, alertname: TenetFeedBehind}
      - eval_time: 28m
        alertname: TenetFeedBehind
        exp_alerts:
          - exp_labels: {severity: warning, shard: main}
            exp_annotations:
              summary: A feed of main is far behind. Check JetStream's health and free space.
      - {eval_time: 9m, alertname: TenetStreamsInTrouble}
      - eval_time: 28m
        alertname: TenetStreamsInTrouble
        exp_alerts:
          - exp_labels: {severity: critical, shard: main}
            exp_annotations:
              summary: Ingest or feeds of main are held up, as by a full JetStream. `tenet status` says why.
      - {eval_time: 9m, alertname: TenetViewStalled}
      - eval_time: 28m
        alertname: TenetViewStalled
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A view has stopped following its shards. `tenet status` names the rule to mend.
      - {eval_time: 9m, alertname: TenetViewCannotReachShard}
      - eval_time: 28m
        alertname: TenetViewCannotReachShard
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A view cannot reach one of its shards.
