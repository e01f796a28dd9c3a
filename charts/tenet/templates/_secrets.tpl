{{/*
A Secret with a new authority and one certificate for names, or the one that is there already.
The authority's key is thrown away, so nothing else can ever be signed with it.
*/}}
{{- define "tenet.certificate" -}}
{{- $name := printf "%s-tls" (include "tenet.name" .) }}
{{- $data := (lookup "v1" "Secret" .root.Release.Namespace $name).data }}
{{- if not $data }}
{{- $tls := .root.Values.tls }}
{{- $ca := genCA (printf "%s-ca" $name) 3650 }}
{{- $cert := genSignedCert $name $tls.extraAddresses (concat .names $tls.extraNames) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "tenet.metadata" (merge (dict "suffix" "-tls") .) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}

{{- define "tenet.natsPasswords" -}}
{{ .Values.nats.passwordSecret | default (printf "%s-nats-passwords" (include "tenet.fullname" .)) }}
{{- end }}

{{- define "tenet.natsTLS" -}}
{{ .Values.nats.tlsSecret | default (printf "%s-nats-tls" (include "tenet.fullname" .)) }}
{{- end }}

{{- define "tenet.natsURL" -}}
{{- if .Values.nats.bundled -}}
tls://{{ include "tenet.fullname" . }}-nats.{{ include "tenet.domain" . }}:4222
{{- else -}}
{{ required "set nats.external.url, or leave nats.bundled true" .Values.nats.external.url }}
{{- end }}
{{- end }}

{{/* How tenet's programs log in to NATS, with the files of tenet.natsVolume. */}}
{{- define "tenet.natsArgs" -}}
- --prefix={{ .Values.prefix }}
{{- if .Values.nats.bundled }}
- --user=tenet
- --password-file=/etc/tenet/nats/password
- --tlsca=/etc/tenet/nats/ca.crt
- --inbox-prefix=_INBOX_tenet
{{- else }}
{{- $external := .Values.nats.external }}
{{- with $external.user }}
- {{ printf "--user=%s" . | quote }}
{{- end }}
{{- $flags := dict "credsKey" "creds" "nkeyKey" "nkey" "tokenKey" "token-file" "passwordKey" "password-file" "caKey" "tlsca" "certKey" "tlscert" "keyKey" "tlskey" }}
{{- range $setting, $flag := $flags }}
{{- with get $external $setting }}
{{- $_ := required (printf "nats.external.%s needs nats.external.secret" $setting) $external.secret }}
- --{{ $flag }}=/etc/tenet/nats/{{ . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tenet.natsVolume" -}}
- name: nats
  {{- if .Values.nats.bundled }}
  projected:
    defaultMode: 0440
    sources:
      - secret:
          name: {{ include "tenet.natsPasswords" . }}
          items: [{key: tenet, path: password}]
      - secret:
          name: {{ include "tenet.natsTLS" . }}
          items: [{key: ca.crt, path: ca.crt}]
  {{- else if .Values.nats.external.secret }}
  secret: {secretName: {{ quote .Values.nats.external.secret }}, defaultMode: 0440}
  {{- else }}
  emptyDir: {}
  {{- end }}
{{- end }}
