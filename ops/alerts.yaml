# Prometheus alert rules for tenet. docs/operations.md has the recovery procedures.
groups:
  - name: tenet
    rules:
      - alert: TenetShardHasNoLeader
        expr: max by (namespace, shard) (tenet_shard_leader) == 0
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
        expr: sum by (namespace, operation) (increase(tenet_request_duration_seconds_count{code="internal"}[10m])) > 0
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
      - alert: TenetViewStalled
        expr: sum by (namespace) (tenet_coordinator_stalled_views) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A view answers from old revisions. The `stalled` field of its replies names the rule to mend.
      - alert: TenetViewCannotReachShard
        expr: sum by (namespace) (tenet_coordinator_unreachable_views) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A view cannot reach one of its shards.
