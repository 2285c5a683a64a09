CREATE {{if .Replace}}OR REPLACE {{end}}VIEW {{.Table}}
{{- with .Columns}} (
  {{- range $i, $c := .}}{{if $i}},{{end}}
  {{$c}}{{template "described" $c}}
  {{- end}}
){{end}}
{{template "options" .}} AS
{{.Query}}
