SELECT
  _source_file AS file,
  _source_generation AS generation,
  _source_uploaded_at AS uploaded,
  CAST(`day` AS DATE) AS day,
  COUNT(*) AS count
FROM `p.lake.s`
GROUP BY 1, 2, 3, 4
