-- Finds the partitions that hold some keys. Of the stored rows it reads only the key and the partition column.
WITH {{with .Keys}}{{.}},
{{end}}_source_stored AS (
  {{- range $i, $table := .Tables}}{{if $i}}
  UNION ALL{{end}}
  SELECT {{$.Read}} FROM {{$table}}{{with $.Touched}} WHERE {{.On ""}}{{end}}
  {{- end}}
)
{{- with .Ranged}}
SELECT CAST(stored.{{$.Partition}} AS DATE) AS day,
  MIN(stored.{{.}}) AS lowest, MAX(stored.{{.}}) AS highest, LOGICAL_OR(incoming.{{.}} IS NOT NULL) AS found
FROM _source_stored AS stored
LEFT JOIN _source_keys AS incoming ON {{$.Join}}
GROUP BY 1
{{- else}}
SELECT DISTINCT CAST(stored.{{.Partition}} AS DATE) AS day
FROM _source_stored AS stored
{{- if .Keys}}
JOIN _source_keys AS incoming ON {{.Join}}
{{- end}}
{{- end}}
