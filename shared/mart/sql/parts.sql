{{define "options"}}OPTIONS (
  {{- with .Description}}description = {{text .}}, {{end -}}
  labels = [{{range $i, $l := .Labels}}{{if $i}}, {{end}}({{text $l.Key}}, {{text $l.Value}}){{end}}])
{{- end}}

{{define "described"}}{{with .Description}} OPTIONS (description = {{text .}}){{end}}{{end}}
