apiVersion: v2
name: tenet
description: A replicated, sharded rule engine on NATS
type: application
version: 0.1.0
appVersion: 0.1.0
# A replica's id comes from the pod-index label.
kubeVersion: ">=1.28.0-0"
sources:
  - https://github.com/tenet-kb/tenet
