SELECT COUNT(*) AS found, ARRAY_AGG(sample ORDER BY sample LIMIT 5) AS samples
FROM (SELECT SUBSTR(TO_JSON_STRING(_failing), 1, 500) AS sample FROM (
SELECT 1 AS id, 0.5 AS score
) AS _failing)
