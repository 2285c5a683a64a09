MERGE {{.Table}} AS stored
USING _freshet_result AS incoming
ON {{range $i, $c := .Key}}{{if $i}}
  AND {{end}}(stored.{{$c}} = incoming.{{$c}} OR (stored.{{$c}} IS NULL AND incoming.{{$c}} IS NULL)
  {{- if $c.HasNaN}} OR (IS_NAN(stored.{{$c}}) AND IS_NAN(incoming.{{$c}})){{end}}){{end}}
WHEN MATCHED THEN UPDATE SET
  {{- range $i, $c := .Columns}}{{if $i}},{{end}}
  {{$c.Assigned}} = incoming.{{$c}}
  {{- end}}
WHEN NOT MATCHED THEN INSERT ({{list .Columns}})
  VALUES ({{range $i, $c := .Columns}}{{if $i}}, {{end}}incoming.{{$c}}{{end}})
