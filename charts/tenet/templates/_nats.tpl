{{- define "tenet.natsUsers" -}}
tenet operator{{ range .Values.nats.users }} {{ .name }}{{ end }}
{{- end }}

{{/*
Takes a user. NATS reads a missing or empty list as leave to use every subject. Here such
a user hears only its own inbox, and publishes nothing.
*/}}
{{- define "tenet.permissions" -}}
{{- $all := deepCopy .permissions }}
{{- $hears := get $all "subscribe" }}
{{- $inbox := list (printf "_INBOX_%s.>" .name) }}
{{- if not $hears }}
{{- $_ := set $all "subscribe" $inbox }}
{{- else if and (kindIs "map" $hears) (not (get $hears "allow")) }}
{{- $_ := set $hears "allow" $inbox }}
{{- end }}
{{- $says := get $all "publish" }}
{{- if or (not $says) (and (kindIs "map" $says) (not (get $says "allow")) (or (hasKey $says "allow") (not (get $says "deny")))) }}
{{- $_ := set $all "publish" (dict "deny" (list ">")) }}
{{- end }}
{{- toRawJson $all }}
{{- end }}

{{- define "tenet.natsConfig" -}}
{{- $name := printf "%s-nats" (include "tenet.fullname" .) }}
{{- $prefix := .Values.prefix -}}
# A name that was given as a flag would make every reload fail.
server_name: $POD_NAME
listen: 0.0.0.0:4222
http: 0.0.0.0:8222
pid_file: "/var/run/nats/nats.pid"

# A leader that hangs takes its share of requests until NATS drops it.
ping_interval: "2s"
ping_max: 2

certificate = {
  cert_file: "/etc/nats/tls/tls.crt"
  key_file: "/etc/nats/tls/tls.key"
  ca_file: "/etc/nats/tls/ca.crt"
}
tls: $certificate

jetstream {
  store_dir: "/var/lib/nats"
  max_file_store: {{ include "tenet.nineTenths" (.Values.nats.grownSize | default .Values.nats.storage.size) }}MB
  # An acknowledged ingest message must survive a power cut.
  sync_interval: always
}
{{- if gt (int .Values.nats.replicas) 1 }}

cluster {
  name: {{ quote $name }}
  listen: 0.0.0.0:6222
  no_advertise: true
  tls: $certificate
  routes: [
    {{- range until (int .Values.nats.replicas) }}
    "nats://{{ $name }}-{{ . }}.{{ $name }}-routes.{{ include "tenet.domain" $ }}:6222"
    {{- end }}
  ]
}
{{- end }}

authorization {
  users: [
    {user: tenet, password: $PASSWORD_tenet}
    {user: operator, password: $PASSWORD_operator, permissions: {
      publish: {
        allow: ["{{ $prefix }}.>", "$JS.API.>"]
        deny: ["{{ $prefix }}.internal.>", "{{ $prefix }}.feed.>", "{{ $prefix }}.refused.>"]
      }
      subscribe: ["_INBOX.>", "_INBOX_operator.>", "{{ $prefix }}.feed.>", "{{ $prefix }}.refused.>"]
    }}
    {{- range .Values.nats.users }}
    {user: {{ quote .name }}, password: $PASSWORD_{{ .name }}, permissions: {{ if .role }}{{ include "tenet.role" (dict "root" $ "user" .) }}{{ else }}{{ include "tenet.permissions" . }}{{ end }}}
    {{- end }}
  ]
}
{{- end }}
