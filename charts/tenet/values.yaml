# Each entry is one raft group: a name, or an object with `name` and any keys of `shard` to override.
shards:
  - main

# Each entry is a view that spreads facts over shards by key, such as {name: fleet, keys: {installed: 1}, members: 4}.
# It gets the shards NAME-0, NAME-1 and so on, with any keys of `shard` that `member` overrides. Its rules are on
# NAME-common, or on the one of `shards` that `common` names. An upgrade that changes `members` waits for the keys to move.
partitionedViews: []

# Begins every NATS subject.
prefix: tenet

image:
  # Build it with `make image` or the Dockerfile, and push it where the cluster can pull it.
  repository: tenet
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

shard:
  replicas: 3
  # Kubernetes refuses a change of these after the first install.
  storage:
    size: 10Gi
    className: ""
  # How much of the past is kept, such as 90d and 20Gi. The defaults are 30 days and a quarter of the disk.
  history:
    age: ""
    size: ""
  # Nine tenths of the memory limit becomes GOMEMLIMIT, from which a shard takes its limits on facts, uploads and caches.
  resources:
    requests: {cpu: 250m, memory: 2Gi}
    limits: {memory: 2Gi}
  # A Secret with ca.crt, tls.crt and tls.key for raft. By default the chart makes one for each shard.
  tlsSecret: ""
  extraArgs: []
  nodeSelector: {}
  tolerations: []

coordinator:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 1Gi}
    limits: {memory: 1Gi}
  extraArgs: []
  nodeSelector: {}
  tolerations: []

# The HTTP API and the console. It needs `tlsSecret`, or an Ingress to provide TLS.
web:
  enabled: false
  replicas: 2
  readOnly: false
  # A Secret with tls.crt and tls.key, for the gateway to serve HTTPS itself.
  tlsSecret: ""
  # Names that it is reached by, beside its Service's and its Ingress's.
  hosts: []
  # Who may reach it, under the network policy. The default is every namespace, so that an ingress controller can.
  callers:
    - namespaceSelector: {}
  ingress:
    enabled: false
    host: ""
    className: ""
    # The default is the controller's own certificate.
    tlsSecret: ""
    annotations: {}
  resources:
    requests: {cpu: 100m, memory: 1Gi}
    limits: {memory: 1Gi}
  extraArgs: []
  nodeSelector: {}
  tolerations: []

nats:
  # Set false to use your own NATS, as `external` describes it.
  bundled: true
  # Copies of each stream and bucket. At most the number of NATS servers.
  streamReplicas: 3

  image: nats:2.15.3
  # Runs beside each server, and has it read a renewed certificate.
  reloaderImage: natsio/nats-server-config-reloader:0.23.0
  replicas: 3
  # JetStream may use nine tenths of it.
  storage:
    size: 10Gi
    className: ""
  # The size of the disks once you have grown their claims, since `storage` cannot change.
  grownSize: ""
  resources:
    requests: {cpu: 100m, memory: 1Gi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  # Users beside `tenet` (the services) and `operator`: each has a `name`, and a `role` or NATS `permissions`.
  # A role is reader, auditor or author. With `shards` it reaches only those, and the views in `views`.
  # A reader or an auditor may follow the feeds of its shards, and of the views in `views`.
  # With no `subscribe` list a user hears only _INBOX_NAME.>, and with no `publish` list it publishes nothing.
  users: []
  # A Secret with each user's password under the user's name. By default the chart makes one.
  passwordSecret: ""
  # A Secret with ca.crt, tls.crt and tls.key for NATS. By default the chart makes one.
  tlsSecret: ""

  external:
    url: ""
    # A Secret that holds the services' credentials. The keys below name its entries: set those that apply.
    secret: ""
    credsKey: ""
    nkeyKey: ""
    tokenKey: ""
    passwordKey: ""
    caKey: ""
    certKey: ""
    keyKey: ""
    # The user's name, to go with passwordKey.
    user: ""

# Further names and addresses for the certificates that the chart makes, such as a load balancer's.
tls:
  extraNames: []
  extraAddresses: []

# `preferred` spreads replicas over nodes where it can. `required` refuses to put two on one node.
antiAffinity: preferred

log:
  level: info
  format: json

tracing:
  # An OTLP/HTTP endpoint, such as http://collector:4318. Nothing is exported without one.
  endpoint: ""

# More environment for shards and coordinators, such as OTEL_TRACES_SAMPLER.
extraEnv: []
podAnnotations: {}

networkPolicy:
  enabled: true
  # Who may reach NATS, beside tenet's own pods. The default is this namespace.
  clients:
    - podSelector: {}
  # Who may reach health checks and metrics. The default is every namespace.
  monitors:
    - namespaceSelector: {}

# Needs the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

clusterDomain: cluster.local
