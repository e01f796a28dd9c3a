{{/* What every pod's spec holds. Also takes settings: the component's values. */}}
{{- define "tenet.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .settings.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .settings.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "tenet.antiAffinity" -}}
{{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "tenet.selector" . | fromYaml)) -}}
affinity:
  podAntiAffinity:
    {{- if eq .root.Values.antiAffinity "required" }}
    requiredDuringSchedulingIgnoredDuringExecution:
      - {{ toJson $term }}
    {{- else }}
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm: {{ toJson $term }}
    {{- end }}
{{- end }}

{{- define "tenet.confined" -}}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "tenet.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes a quantity in Mi, Gi or Ti, and gives nine tenths of it in MiB. */}}
{{- define "tenet.nineTenths" -}}
{{- $scale := get (dict "Mi" 1 "Gi" 1024 "Ti" 1048576) (regexFind "[A-Za-z]+" .) }}
{{- div (mul (regexFind "[0-9]+" . | atoi) $scale 9) 10 }}
{{- end }}

{{/* Takes resources. The last tenth is for memory outside Go's heap. */}}
{{- define "tenet.memoryLimit" -}}
{{- with dig "limits" "memory" "" . -}}
- name: GOMEMLIMIT
  value: {{ include "tenet.nineTenths" . }}MiB
{{- end }}
{{- end }}

{{/* What the containers of shards and coordinators share. Env comes last, so that a caller can add to it. */}}
{{- define "tenet.service" -}}
{{ include "tenet.image" .root }}
{{ include "tenet.confined" . }}
resources: {{ toJson .settings.resources }}
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
env:
  {{- include "tenet.memoryLimit" .settings.resources | nindent 2 }}
  {{- with .root.Values.tracing.endpoint }}
  - name: OTEL_EXPORTER_OTLP_ENDPOINT
    value: {{ quote . }}
  {{- end }}
  {{- range .root.Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "tenet.serviceArgs" -}}
- --http=:8080
- --nats={{ include "tenet.natsURL" . }}
{{ include "tenet.natsArgs" . }}
- --stream-replicas={{ .Values.nats.streamReplicas }}
- --log-level={{ .Values.log.level }}
- --log-format={{ .Values.log.format }}
{{- end }}

{{- define "tenet.claim" -}}
volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .className }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests: {storage: {{ .size }}}
{{- end }}

{{- define "tenet.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tenet.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "tenet.selector" . | nindent 6 }}
{{- end }}
