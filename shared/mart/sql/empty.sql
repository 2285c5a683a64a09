CREATE TEMP TABLE _freshet_empty (
  {{- range $i, $c := .Columns}}{{if $i}},{{end}}
  {{$c}} {{$c.FullType}}
  {{- end}}
)
