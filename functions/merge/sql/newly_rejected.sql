-- Counts the stored rows whose line the rebuild has rejected. A record that someone dismissed is resolved already.
SELECT COUNT(*) AS count
FROM {{.Table}} AS stored
JOIN {{.Errors}} AS record
  ON record.file = stored._source_file AND record.generation = stored._source_generation AND record.line = stored._source_line
LEFT JOIN {{.Staging}} AS rebuilt
  ON rebuilt._source_file = record.file AND rebuilt._source_generation = record.generation AND rebuilt._source_line = record.line
WHERE record.file_id IN UNNEST(@files) AND rebuilt._source_line IS NULL
