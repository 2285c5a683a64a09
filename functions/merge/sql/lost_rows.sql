-- Adopted rows beyond the number of equal ones in the rebuilt table.
SELECT IFNULL(SUM(GREATEST(adopted.copies - IFNULL(rebuilt.copies, 0), 0)), 0) AS count
FROM (
  SELECT TO_JSON_STRING(STRUCT({{list .Columns}})) AS content, COUNT(*) AS copies
  FROM {{.Table}}
  {{- if .HasProvenance}}
  WHERE _source_file IS NULL
  {{- end}}
  GROUP BY 1
) AS adopted
LEFT JOIN (
  SELECT TO_JSON_STRING(STRUCT({{list .Columns}})) AS content, COUNT(*) AS copies
  FROM {{.Staging}}
  GROUP BY 1
) AS rebuilt ON adopted.content = rebuilt.content
