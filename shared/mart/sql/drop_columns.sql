ALTER TABLE {{.Table}}
{{- range $i, $c := .Columns}}{{if $i}},{{end}}
DROP COLUMN IF EXISTS {{$c}}
{{- end}}
