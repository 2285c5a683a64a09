CREATE {{if .Replace}}OR REPLACE {{end}}TABLE {{.Table}}
{{- with .Columns}} (
  {{- range $i, $c := .}}{{if $i}},{{end}}
  {{$c}} {{$c.FullType}}{{template "described" $c}}
  {{- end}}
){{end}}
{{- with .Partition}}
PARTITION BY {{.}}{{end}}
{{- with .Cluster}}
CLUSTER BY {{list .}}{{end}}
{{template "options" .}}
{{- with .Query}} AS
{{.}}{{end}}
