# Prometheus alert rules for tenet. docs/recovery.md has the procedures, and alerts_test.yaml their tests.
groups:
  - name: tenet
    rules:
      - alert: TenetShardHasNoLeader
        # With every replica down there is no series, so it asks which shards there were in the last day.
        expr: max by (namespace, shard) (max_over_time(tenet_shard_leader[1d])) unless max by (namespace, shard) (tenet_shard_leader) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Shard {{ $labels.shard }} takes no writes. Check that most of its replicas run and can reach each other.
      - alert: TenetReplicaMissing
        expr: count by (namespace, shard) (tenet_shard_ready offset 1h) unless count by (namespace, shard) (tenet_shard_ready) >= count by (namespace, shard) (tenet_shard_ready offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} has fewer replicas than an hour ago. One that stopped by itself says why in its log.
      - alert: TenetReplicaBehind
        expr: tenet_shard_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.instance }} of {{ $labels.shard }} has not caught up.
      - alert: TenetFrequentElections
        expr: sum by (namespace, shard) (increase(tenet_shard_leader_changes_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} keeps changing leader. Look for CPU throttling, a slow disk or lost packets.
      - alert: TenetSlowCommits
        expr: histogram_quantile(0.99, sum by (namespace, shard, le) (rate(tenet_shard_commit_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits on {{ $labels.shard }} take over a second. Check its disks.
      - alert: TenetOverloaded
        expr: sum by (namespace, operation) (rate(tenet_request_duration_seconds_count{code="overloaded"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests for {{ $labels.operation }} are being turned away. Batch the writes, or split the shard.
      - alert: TenetInternalErrors
        # A series begins with its first error, which is no increase.
        expr: |
          sum by (namespace, operation) (increase(tenet_request_duration_seconds_count{code="internal"}[10m])) > 0
          or sum by (namespace, operation) (tenet_request_duration_seconds_count{code="internal"}
            unless last_over_time(tenet_request_duration_seconds_count{code="internal"}[1h] offset 10m)) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests for {{ $labels.operation }} fail inside tenet. The log has the cause.
      - alert: TenetIngestRefused
        expr: sum by (namespace, shard) (increase(tenet_shard_ingest_refusals_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} refused ingested writes. Its refused stream has each, with the reason.
      - alert: TenetFeedBehind
        expr: max by (namespace, shard) (tenet_shard_feed_lag) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A feed of {{ $labels.shard }} is far behind. Check JetStream's health and free space.
      - alert: TenetStreamsInTrouble
        expr: max by (namespace, shard) (tenet_shard_stream_problems) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Ingest or feeds of {{ $labels.shard }} are held up, as by a full JetStream. `tenet status` says why.
      - alert: TenetViewStalled
        expr: sum by (namespace) (tenet_coordinator_stalled_views) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A view has stopped following its shards. `tenet status` names the rule to mend.
      - alert: TenetViewCannotReachShard
        expr: sum by (namespace) (tenet_coordinator_unreachable_views) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A view cannot reach one of its shards.
