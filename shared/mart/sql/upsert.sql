MERGE {{.Table}} AS stored
USING _freshet_result AS incoming
ON {{range $i, $c := .Key}}{{if $i}}
  AND {{end}}
  {{- if $c.HasNaN -}}
  {{- /* BigQuery's outer join needs a plain equality, which NaN and NULL would fail. The second line tells them from 0. */ -}}
  IF(NOT IS_NAN(stored.{{$c}}), stored.{{$c}}, 0) = IF(NOT IS_NAN(incoming.{{$c}}), incoming.{{$c}}, 0)
  AND stored.{{$c}} IS NOT DISTINCT FROM incoming.{{$c}}
  {{- else -}}
  (stored.{{$c}} = incoming.{{$c}} OR (stored.{{$c}} IS NULL AND incoming.{{$c}} IS NULL))
  {{- end}}
{{- end}}
WHEN MATCHED THEN UPDATE SET
  {{- range $i, $c := .Columns}}{{if $i}},{{end}}
  {{$c.Assigned}} = incoming.{{$c}}
  {{- end}}
WHEN NOT MATCHED THEN INSERT ({{list .Columns}})
  VALUES ({{range $i, $c := .Columns}}{{if $i}}, {{end}}incoming.{{$c}}{{end}})
