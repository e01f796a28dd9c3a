{{- range $shard, $settings := include "tenet.shards" . | fromYaml }}
{{- $this := dict "root" $ "component" "shard" "shard" $shard "settings" $settings }}
{{- $name := include "tenet.name" $this }}
{{- $domain := printf "%s.%s" $name (include "tenet.domain" $) }}
{{- $peers := list }}
{{- range $id := until (int $settings.replicas) }}
{{- $peers = append $peers (printf "%d=%s-%d.%s:7000" $id $name $id $domain) }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  clusterIP: None
  # Replicas must find each other before any can be ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "tenet.selector" $this | nindent 4 }}
  ports:
    - {name: raft, port: 7000}
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ $settings.replicas }}
  # The first replica cannot be ready alone.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "tenet.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenet.labels" $this | nindent 8 }}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      {{- include "tenet.pod" $this | nindent 6 }}
      {{- include "tenet.antiAffinity" $this | nindent 6 }}
      terminationGracePeriodSeconds: 60
      containers:
        - name: shard
          command: [/usr/local/bin/shard]
          args:
            - --name={{ $shard }}
            - --id=$(POD_INDEX)
            - --data=/var/lib/tenet/data
            - --raft=:7000
            - --peers={{ join "," $peers }}
            - --raft-ca=/etc/tenet/raft/ca.crt
            - --raft-cert=/etc/tenet/raft/tls.crt
            - --raft-key=/etc/tenet/raft/tls.key
            {{- with $settings.history.age }}
            - --history={{ . }}
            {{- end }}
            {{- with $settings.history.size }}
            - --history-size={{ . }}B
            {{- end }}
            {{- include "tenet.serviceArgs" $ | nindent 12 }}
            {{- range $settings.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- include "tenet.service" $this | nindent 10 }}
            - name: POD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          ports:
            - {name: raft, containerPort: 7000}
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: data, mountPath: /var/lib/tenet}
            - {name: raft, mountPath: /etc/tenet/raft, readOnly: true}
            - {name: nats, mountPath: /etc/tenet/nats, readOnly: true}
      volumes:
        - name: raft
          secret: {secretName: {{ $settings.tlsSecret | default (printf "%s-tls" $name) | quote }}, defaultMode: 0440}
        {{- include "tenet.natsVolume" $ | nindent 8 }}
  {{- include "tenet.claim" $settings.storage | nindent 2 }}
---
{{ include "tenet.budget" $this }}
{{- if not $settings.tlsSecret }}
---
{{ include "tenet.certificate" (merge (dict "names" (list (printf "*.%s" $domain))) $this) }}
{{- end }}
{{- end }}
