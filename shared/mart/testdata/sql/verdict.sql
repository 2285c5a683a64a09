SELECT COUNT(*) AS found,
  ARRAY_AGG(CONCAT(_source_file, ', line ', CAST(_source_line AS STRING)) IGNORE NULLS ORDER BY _source_file, _source_line LIMIT 5) AS places,
  ARRAY_AGG(DISTINCT IFNULL(CAST(CAST(_failing.`day` AS DATE) AS STRING), '') LIMIT 3) AS days
FROM (
SELECT 1 AS id, 0.5 AS score
) AS _failing
