-- Counts the stored rows whose line now has an error record.
SELECT COUNT(*) AS count
FROM `p.lake.s` AS stored
JOIN `p.lake.s_error_records` AS record
  ON record.file = stored._source_file AND record.generation = stored._source_generation AND record.line = stored._source_line
WHERE record.resolved_at IS NULL
