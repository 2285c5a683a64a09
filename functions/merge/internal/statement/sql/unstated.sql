-- Counts, for each column, the rows in which no version has stated it.
SELECT name, COUNT(*) AS count
FROM {{.Table}} AS stored, UNNEST(SPLIT(stored._source_unstated)) AS name
{{- with .Touched}}
WHERE {{.On "stored."}}
{{- end}}
GROUP BY 1
ORDER BY 1
