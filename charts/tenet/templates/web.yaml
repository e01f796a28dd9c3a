{{- if .Values.web.enabled }}
{{- $web := .Values.web }}
{{- $this := dict "root" . "component" "web" "settings" $web }}
{{- $name := include "tenet.name" $this }}
{{- $external := .Values.nats.external }}
{{- $authority := ternary "ca.crt" $external.caKey .Values.nats.bundled }}
{{- $hosts := concat (list $name (printf "%s.%s" $name .Release.Namespace) (printf "%s.%s.svc" $name .Release.Namespace) (printf "%s.%s" $name (include "tenet.domain" .))) $web.hosts }}
{{- if $web.ingress.enabled }}
{{- $hosts = append $hosts (required "web.ingress.enabled needs web.ingress.host" $web.ingress.host) }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "tenet.selector" $this | nindent 4 }}
  ports:
    - {name: web, port: 4280, appProtocol: {{ ternary "http" "https" (empty $web.tlsSecret) }}}
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $web.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      {{- include "tenet.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenet.labels" $this | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "tenet.pod" $this | nindent 6 }}
      {{- include "tenet.antiAffinity" $this | nindent 6 }}
      containers:
        - name: web
          command: [/usr/local/bin/tenet, web]
          args:
            - --listen=:4280
            - --http=:8080
            - --server={{ include "tenet.natsURL" . }}
            - --prefix={{ .Values.prefix }}
            - {{ printf "--allow-host=%s" (join "," $hosts) | quote }}
            - --read-only={{ $web.readOnly }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- if $authority }}
            - --tlsca=/etc/tenet/nats/ca.crt
            {{- end }}
            {{- if $web.tlsSecret }}
            - --cert=/etc/tenet/web/tls.crt
            - --key=/etc/tenet/web/tls.key
            {{- else if $web.ingress.enabled }}
            - --behind-proxy
            {{- else }}
            {{- fail "callers' passwords need TLS: set web.tlsSecret, or web.ingress.enabled" }}
            {{- end }}
            {{- range $web.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- include "tenet.service" $this | nindent 10 }}
          ports:
            - {name: web, containerPort: 4280}
            - {name: http, containerPort: 8080}
          volumeMounts:
            {{- if $authority }}
            - {name: nats, mountPath: /etc/tenet/nats, readOnly: true}
            {{- end }}
            {{- if $web.tlsSecret }}
            - {name: web, mountPath: /etc/tenet/web, readOnly: true}
            {{- end }}
      volumes:
        {{- if $authority }}
        # The authority alone: the gateway holds none of the services' credentials.
        - name: nats
          projected:
            sources:
              - secret:
                  name: {{ ternary (include "tenet.natsTLS" .) $external.secret .Values.nats.bundled | quote }}
                  items: [{key: {{ quote $authority }}, path: ca.crt}]
        {{- end }}
        {{- with $web.tlsSecret }}
        - name: web
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
---
{{ include "tenet.budget" $this }}
{{- if .Values.networkPolicy.enabled }}
---
{{ include "tenet.policy" (dict "root" . "component" "web" "openPort" 8080 "openTo" .Values.networkPolicy.monitors) }}
    - ports: [{port: 4280}]
      from: {{ toJson $web.callers }}
{{- end }}
{{- with $web.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: web}}
{{- end }}
{{- end }}
{{- end }}
