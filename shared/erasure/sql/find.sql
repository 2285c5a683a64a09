-- Counts the erased rows by day and by the hashes of their key.
WITH _source_erased AS (
  SELECT CAST({{if .Partition.Name}}stored.{{.Partition}}{{else}}NULL{{end}} AS DATE) AS day
  {{- range $i, $key := .Keys}},
    {{template "hash" $key}} AS key_{{$i}}
  {{- end}}
  FROM {{.Table}} AS stored
  WHERE {{template "erased" .}}
)
SELECT day, ARRAY<STRING>[{{range $i, $key := .Keys}}{{if $i}}, {{end}}key_{{$i}}{{end}}] AS keys, COUNT(*) AS count
FROM _source_erased
GROUP BY day{{range $i, $key := .Keys}}, key_{{$i}}{{end}}
