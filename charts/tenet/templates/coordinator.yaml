{{- $this := dict "root" . "component" "coordinator" "settings" .Values.coordinator }}
apiVersion: v1
kind: Service
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  # Only for finding metrics: requests come through NATS.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "tenet.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
spec:
  replicas: {{ .Values.coordinator.replicas }}
  strategy:
    # A surge would find no free node under required anti-affinity.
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
        - name: coordinator
          command: [/usr/local/bin/coordinator]
          args:
            {{- include "tenet.serviceArgs" . | nindent 12 }}
            {{- range .Values.coordinator.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- include "tenet.service" $this | nindent 10 }}
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: nats, mountPath: /etc/tenet/nats, readOnly: true}
      volumes:
        {{- include "tenet.natsVolume" . | nindent 8 }}
---
{{ include "tenet.budget" $this }}
