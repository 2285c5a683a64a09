SELECT DISTINCT dt AS day
FROM `p.lake.s`
WHERE _source_file IS NULL
ORDER BY day
