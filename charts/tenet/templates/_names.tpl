{{/* Templates that need more than the root take a dict of root, component and, for a shard, shard. */}}

{{- define "tenet.fullname" -}}
{{- if contains "tenet" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-tenet{{ end }}
{{- end }}

{{/* A StatefulSet's name must leave room for the hash in its pods' revision label. */}}
{{- define "tenet.name" -}}
{{- $name := list (include "tenet.fullname" .root) .component .shard | compact | join "-" }}
{{- if gt (len $name) 52 }}
{{- fail (printf "the name %s is longer than 52 characters: shorten the release's or the shard's name" $name) }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "tenet.domain" -}}
{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{- define "tenet.release" -}}
app.kubernetes.io/name: tenet
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tenet.selector" -}}
{{ include "tenet.release" .root }}
app.kubernetes.io/component: {{ .component }}
{{- with .shard }}
tenet-shard: {{ quote . }}
{{- end }}
{{- end }}

{{- define "tenet.labels" -}}
{{ include "tenet.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ .root.Chart.Name }}-{{ .root.Chart.Version }}
{{- end }}

{{/* Takes an optional suffix for the name. */}}
{{- define "tenet.metadata" -}}
name: {{ include "tenet.name" . }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "tenet.labels" . | nindent 2 }}
{{- end }}

{{/* A YAML map from each shard's name to its settings, with the defaults filled in. */}}
{{- define "tenet.shards" -}}
{{- $shards := dict }}
{{- $listed := .Values.shards }}
{{- range $view := .Values.partitionedViews }}
{{- if not $view.common }}{{ $listed = append $listed (printf "%s-common" $view.name) }}{{ end }}
{{- range until (int $view.members) }}
{{- $listed = append $listed (merge (dict "name" (printf "%s-%d" $view.name .)) ($view.member | default dict)) }}
{{- end }}
{{- end }}
{{- range $listed }}
{{- $own := ternary (dict "name" .) . (kindIs "string" .) }}
{{- if hasKey $shards $own.name }}{{ fail (printf "the shard %s is listed twice" $own.name) }}{{ end }}
{{- $_ := set $shards $own.name (mergeOverwrite (deepCopy $.Values.shard) $own) }}
{{- end }}
{{- range .Values.partitionedViews }}
{{- if and .common (not (hasKey $shards .common)) }}{{ fail (printf "the common shard %s of the view %s is not in shards: list it" .common .name) }}{{ end }}
{{- end }}
{{- toYaml $shards }}
{{- end }}
