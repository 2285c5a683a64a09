ALTER TABLE {{.Table}}
{{- range $i, $c := .Columns}}{{if $i}},{{end}}
ADD COLUMN IF NOT EXISTS {{$c}} {{$c.FullType}}{{template "described" $c}}
{{- end}}
