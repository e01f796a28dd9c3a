{{- range $view := .Values.partitionedViews }}
{{- $this := dict "root" $ "component" "view" "settings" $.Values.coordinator "suffix" (printf "-%s" $view.name) }}
{{- $next := include "tenet.name" (dict "root" $ "component" "shard" "shard" (printf "%s-%d" $view.name (int $view.members))) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
  annotations:
    {{- /* Members that go must hand their keys over while they still run, and those that come must be running first. */}}
    helm.sh/hook: {{ if lookup "apps/v1" "StatefulSet" $.Release.Namespace $next }}pre-upgrade,pre-rollback{{ else }}post-install,post-upgrade,post-rollback{{ end }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # It fails until the shards have their leaders.
  backoffLimit: 12
  template:
    metadata:
      labels:
        {{- include "tenet.labels" $this | nindent 8 }}
    spec:
      {{- include "tenet.pod" $this | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: define
          {{- include "tenet.image" $ | nindent 10 }}
          {{- include "tenet.confined" $ | nindent 10 }}
          command: [/usr/local/bin/tenet, view, create]
          args:
            - {{ quote $view.name }}
            {{- range until (int $view.members) }}
            - {{ $view.name }}-{{ . }}
            {{- end }}
            - --common={{ $view.common | default (printf "%s-common" $view.name) }}
            {{- range $predicate, $position := $view.keys }}
            - {{ printf "--key=%s:%d" $predicate (int $position) | quote }}
            {{- end }}
            - --or-update
            - --server={{ include "tenet.natsURL" $ }}
            {{- include "tenet.natsArgs" $ | nindent 12 }}
          volumeMounts:
            - {name: nats, mountPath: /etc/tenet/nats, readOnly: true}
      volumes:
        {{- include "tenet.natsVolume" $ | nindent 8 }}
{{- end }}
