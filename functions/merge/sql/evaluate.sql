-- Computes every expr on every row, and finds the days that each file has. It reads the batch's copies, and not the lake.
SELECT
  _source_file AS file,
  _source_generation AS generation,
  CAST({{or .Partition "NULL"}} AS DATE) AS day,
  MAX(CAST({{or .EventTime "NULL"}} AS TIMESTAMP)) AS latest,
  COUNT({{template "key_fault.sql" .ComputedKey}}) AS keyless,
  SUM(LENGTH(TO_JSON_STRING(STRUCT({{list .Rows.Computed}})))) AS size
FROM {{template "batch.sql" .Rows}}
GROUP BY 1, 2, 3
