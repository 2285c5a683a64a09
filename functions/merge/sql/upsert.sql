MERGE {{.Table}} AS stored
USING (
  {{template "incoming.sql" .}}
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY {{list .Key}}
    ORDER BY {{range $i, $c := .Rank}}{{if $i}}, {{end}}{{$c}} DESC{{end}}
  ) = 1
) AS incoming
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}
  {{- range $i, $c := .Key}}{{if $i}}
  AND {{end}}(stored.{{$c}} = incoming.{{$c}} OR (stored.{{$c}} IS NULL AND incoming.{{$c}} IS NULL)){{end}}
WHEN MATCHED AND {{template "outranks.sql" .}} THEN UPDATE SET
  {{- range $i, $c := .Columns}}{{if $i}},{{end}}
  {{$c.Assigned}} = incoming.{{$c}}
  {{- end}}
{{template "insert.sql" .}}
