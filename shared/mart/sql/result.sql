CREATE TEMP TABLE _freshet_result AS
{{.Query}}
{{- with .Key}};

SELECT {{list .}}
FROM _freshet_result
GROUP BY {{list .}}
HAVING IF(COUNT(*) > 1, ERROR(CONCAT('the query returns several rows for the key ', TO_JSON_STRING(STRUCT({{list .}})))), FALSE)
{{- end}}
