-- Computes every expr on every row, and finds the days that each file has. It reads the batch's copies, and not the lake.
WITH {{.Batch}}
SELECT
  _source_file AS file,
  _source_generation AS generation,
  CAST({{with .Partition}}{{.}}{{else}}NULL{{end}} AS DATE) AS day,
  MAX(CAST({{with .EventTime}}{{.}}{{else}}NULL{{end}} AS TIMESTAMP)) AS latest,
  COUNTIF({{range .Faults}}{{.Condition}} OR {{end}}FALSE) AS unfit,
  SUM(LENGTH({{.Computed.Content ""}})) AS size {{- /* Nothing reads it. It makes BigQuery compute every expr. */}}
FROM _source_rows
GROUP BY 1, 2, 3
