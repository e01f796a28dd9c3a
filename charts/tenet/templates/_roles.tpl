{{/*
Takes root and a user with a role, and gives its permissions. docs/security.md has the same roles
as NATS configuration, and one test tries both.
*/}}
{{- define "tenet.role" -}}
{{- $prefix := .root.Values.prefix }}
{{- $stream := printf "%s_feed" (replace "." "_" $prefix) }}
{{- $user := .user }}
{{- $narrowed := hasKey $user "shards" }}
{{- $shards := ternary $user.shards (list "*") $narrowed }}
{{- $views := ternary ($user.views | default list) (list "*") $narrowed }}
{{- $reads := list "query" "decide" "why" "clashes" "resolve" }}
{{- $onShard := concat $reads (list "premises" "profile" "status" "watch" "handle" "replica.>") }}
{{- $onView := concat $reads (list "status" "explain" "handle" "premises" "query.*" "decide.*") }}
{{- $allow := list (printf "%s.views.list" $prefix) }}
{{- $hears := list (printf "_INBOX_%s.>" $user.name) }}
{{- range concat $reads (list "derive" "renew" "release") }}
{{- $allow = append $allow (printf "%s.handle.%s" $prefix .) }}
{{- end }}
{{- if not $narrowed }}
{{- $allow = append $allow (printf "%s.handle.create" $prefix) }}
{{- end }}

{{- if eq $user.role "auditor" }}
{{- $onShard = append $onShard "past.>" }}
{{- $onView = append $onView "past.>" }}
{{- end }}
{{- if eq $user.role "author" }}
{{- $onShard = concat $onShard (list "assert" "retract" "write" "preview" "prepare" "facts.>") }}
{{- $onView = append $onView "preview" }}
{{- /* Whoever defines a view chooses its shards, and a write to one reaches them all. */}}
{{- if not $narrowed }}
{{- $onView = concat $onView (list "create" "update" "delete" "write" "write.*") }}
{{- end }}
{{- range $shards }}
{{- $allow = append $allow (printf "%s.ingest.%s" $prefix .) }}
{{- $hears = append $hears (printf "%s.refused.%s" $prefix .) }}
{{- end }}
{{- else }}
{{- $feeds := list }}
{{- range ternary $user.shards (include "tenet.shards" .root | fromYaml | keys | sortAlpha) $narrowed }}
{{- $feeds = append $feeds (printf "%s_shard_%s" $stream .) }}
{{- end }}
{{- range $user.views }}
{{- $feeds = append $feeds (printf "%s_view_%s" $stream .) }}
{{- end }}
{{- range $feeds }}
{{- $allow = concat $allow (list (printf "$JS.API.CONSUMER.*.%s.>" .) (printf "$JS.API.CONSUMER.MSG.NEXT.%s.*" .)) }}
{{- end }}
{{- end }}

{{- range $shard := $shards }}{{ range $onShard }}
{{- $allow = append $allow (printf "%s.shard.%s.%s" $prefix $shard .) }}
{{- end }}{{ end }}
{{- range $view := $views }}{{ range $onView }}
{{- $allow = append $allow (printf "%s.view.%s.%s" $prefix $view .) }}
{{- end }}{{ end }}
{{- toRawJson (dict "publish" $allow "subscribe" $hears) }}
{{- end }}
