ALTER TABLE {{.Table}}
{{- range $i, $c := .Columns}}{{if $i}},{{end}}
ALTER COLUMN {{$c}} SET{{template "described" $c}}
{{- end}}
