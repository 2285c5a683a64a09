SELECT COUNT(*) AS found
{{- if .Located}},
  ARRAY_AGG(CONCAT(_source_file, ', line ', CAST(_source_line AS STRING)) IGNORE NULLS ORDER BY _source_file, _source_line LIMIT 5) AS places
{{- end}}
{{- with .Partition}},
  ARRAY_AGG(DISTINCT IFNULL(CAST(CAST(_failing.{{.}} AS DATE) AS STRING), '') LIMIT {{$.MaxDays}}) AS days
{{- end}}
FROM (
{{.Query}}
) AS _failing
