CREATE TEMP TABLE _freshet_result AS
{{.Query}}
{{- with .Key}};

SELECT {{list .}}
FROM _freshet_result
GROUP BY {{list .}}
HAVING IF(COUNT(*) > 1, ERROR('the query returns several rows for one key; group its result by the key to find them'), FALSE)
{{- end}}
