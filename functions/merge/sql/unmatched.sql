SELECT COUNT(*) AS count
FROM (
  SELECT TO_JSON_STRING(STRUCT({{list .Columns}})) AS content
  FROM {{.Table}}
  {{- if .HasProvenance}}
  WHERE _source_file IS NULL
  {{- end}}
) AS adopted
LEFT JOIN (
  SELECT DISTINCT TO_JSON_STRING(STRUCT({{list .Columns}})) AS content
  FROM {{.Staging}}
) AS rebuilt ON adopted.content = rebuilt.content
WHERE rebuilt.content IS NULL
