SELECT TO_JSON_STRING(STRUCT(`id`, `day`)) AS _source_key, COUNT(*) AS _source_count
FROM `p.lake.s`
GROUP BY `id`, `day`
HAVING COUNT(*) > 1
ORDER BY 2 DESC, 1
LIMIT 3
