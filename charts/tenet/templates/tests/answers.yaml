{{- $this := dict "root" . "component" "test" "settings" .Values.coordinator }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "tenet.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "tenet.pod" $this | nindent 2 }}
  restartPolicy: Never
  containers:
    {{- /* A fresh read needs NATS, a leader and a quorum, and changes nothing. */}}
    {{- range $shard, $_ := include "tenet.shards" . | fromYaml }}
    - name: shard-{{ $shard }}
      {{- include "tenet.image" $ | nindent 6 }}
      {{- include "tenet.confined" $ | nindent 6 }}
      command: [/usr/local/bin/tenet, premises]
      args:
        - --shard={{ $shard }}
        - --source=helm-test
        - --server={{ include "tenet.natsURL" $ }}
        {{- include "tenet.natsArgs" $ | nindent 8 }}
      volumeMounts:
        - {name: nats, mountPath: /etc/tenet/nats, readOnly: true}
    {{- end }}
    - name: coordinator
      {{- include "tenet.image" . | nindent 6 }}
      {{- include "tenet.confined" . | nindent 6 }}
      command: [/usr/local/bin/tenet, view, list]
      args:
        - --server={{ include "tenet.natsURL" . }}
        {{- include "tenet.natsArgs" . | nindent 8 }}
      volumeMounts:
        - {name: nats, mountPath: /etc/tenet/nats, readOnly: true}
  volumes:
    {{- include "tenet.natsVolume" . | nindent 4 }}
