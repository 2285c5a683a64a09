-- Adopted rows, here "incoming", that the rebuilt table lacks or has in an older version.
SELECT COUNT(*) AS count
FROM (
  SELECT *, TO_JSON_STRING(STRUCT({{list .Key}})) AS _source_key
  FROM {{.Table}}
  {{- if .HasProvenance}}
  WHERE _source_file IS NULL
  {{- end}}
) AS incoming
LEFT JOIN (
  SELECT *, TO_JSON_STRING(STRUCT({{list .Key}})) AS _source_key
  FROM {{.Staging}}
) AS stored ON incoming._source_key = stored._source_key
WHERE stored._source_key IS NULL
{{- if .Rank}}
OR {{template "outranks.sql" .}}
{{- end}}
