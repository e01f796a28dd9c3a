{{- define "tenet.policy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tenet.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tenet.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- with .peerPort }}
    - ports: [{port: {{ . }}}]
      from:
        - podSelector:
            matchLabels:
              {{- include "tenet.selector" $ | nindent 14 }}
    {{- end }}
    - ports: [{port: {{ .openPort }}}]
      from: {{ toJson .openTo }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- range $shard, $_ := include "tenet.shards" . | fromYaml }}
---
{{ include "tenet.policy" (dict "root" $ "component" "shard" "shard" $shard "peerPort" 7000 "openPort" 8080 "openTo" $policy.monitors) }}
{{- end }}
---
{{ include "tenet.policy" (dict "root" . "component" "coordinator" "openPort" 8080 "openTo" $policy.monitors) }}
{{- if .Values.nats.bundled }}
{{- $own := dict "podSelector" (dict "matchLabels" (include "tenet.release" . | fromYaml)) }}
---
{{ include "tenet.policy" (dict "root" . "component" "nats" "peerPort" 6222 "openPort" 4222 "openTo" (prepend $policy.clients $own)) }}
{{- end }}
{{- end }}
