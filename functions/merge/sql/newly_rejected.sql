-- Counts the stored rows whose line now has an error record.
SELECT COUNT(*) AS count
FROM {{.Table}} AS stored
JOIN {{.Errors}} AS record
  ON record.file = stored._source_file AND record.generation = stored._source_generation AND record.line = stored._source_line
WHERE record.resolved_at IS NULL
