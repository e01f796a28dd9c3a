{{- if .Values.nats.bundled }}
{{- $nats := .Values.nats }}
{{- $this := dict "root" . "component" "nats" "settings" $nats }}
{{- $name := include "tenet.name" $this }}
{{- $domain := include "tenet.domain" . }}
{{- $users := include "tenet.natsUsers" . | splitList " " }}
{{- if gt (int $nats.streamReplicas) (int $nats.replicas) }}
{{- fail "nats.streamReplicas is more than nats.replicas: lower it" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
data:
  nats.conf: |
    {{- include "tenet.natsConfig" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "tenet.selector" $this | nindent 4 }}
  ports:
    - {name: client, port: 4222}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenet.metadata" (merge (dict "suffix" "-routes") $this) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "tenet.selector" $this | nindent 4 }}
  ports:
    - {name: route, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  serviceName: {{ $name }}-routes
  replicas: {{ $nats.replicas }}
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- include "tenet.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenet.labels" $this | nindent 8 }}
      annotations:
        checksum/config: {{ include "tenet.natsConfig" . | sha256sum }}
    spec:
      {{- include "tenet.pod" $this | nindent 6 }}
      {{- include "tenet.antiAffinity" $this | nindent 6 }}
      terminationGracePeriodSeconds: 60
      # So that the reloader can signal NATS.
      shareProcessNamespace: true
      containers:
        - name: nats
          image: {{ quote $nats.image }}
          args:
            - --config=/etc/nats/config/nats.conf
          env:
            {{- include "tenet.memoryLimit" $nats.resources | nindent 12 }}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- range $users }}
            - name: PASSWORD_{{ . }}
              valueFrom:
                secretKeyRef: {name: {{ include "tenet.natsPasswords" $ }}, key: {{ quote . }}}
            {{- end }}
          {{- include "tenet.confined" . | nindent 10 }}
          resources: {{ toJson $nats.resources }}
          # The full check, once: a rolling restart waits for each server's streams to catch up.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          volumeMounts:
            - {name: data, mountPath: /var/lib/nats}
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
            - {name: pid, mountPath: /var/run/nats}
        # NATS reads a renewed certificate only when it is signalled.
        - name: reloader
          image: {{ quote $nats.reloaderImage }}
          args:
            - -pid=/var/run/nats/nats.pid
            - -config=/etc/nats/config/nats.conf
            - -config=/etc/nats/tls/tls.crt
            - -config=/etc/nats/tls/tls.key
            - -config=/etc/nats/tls/ca.crt
          {{- include "tenet.confined" . | nindent 10 }}
          resources: {requests: {cpu: 5m, memory: 16Mi}, limits: {memory: 64Mi}}
          volumeMounts:
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
            - {name: pid, mountPath: /var/run/nats, readOnly: true}
      volumes:
        - name: pid
          emptyDir: {}
        - name: config
          configMap: {name: {{ $name }}}
        - name: tls
          secret: {secretName: {{ include "tenet.natsTLS" . }}, defaultMode: 0440}
  {{- include "tenet.claim" $nats.storage | nindent 2 }}
---
{{ include "tenet.budget" $this }}
{{- if not $nats.tlsSecret }}
{{- $names := list "localhost" $name (printf "%s.%s" $name .Release.Namespace) (printf "%s.%s.svc" $name .Release.Namespace) (printf "%s.%s" $name $domain) (printf "*.%s-routes.%s" $name $domain) }}
---
{{ include "tenet.certificate" (merge (dict "names" $names) $this) }}
{{- end }}
{{- if not $nats.passwordSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "tenet.natsPasswords" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "tenet.metadata" (merge (dict "suffix" "-passwords") $this) | nindent 2 }}
data:
  {{- /* Letters only: NATS parses a variable's value, and would take a leading digit for a number. */}}
  {{- range $users }}
  {{ quote . }}: {{ get $kept . | default (randAlpha 32 | b64enc) }}
  {{- end }}
{{- end }}
{{- end }}
