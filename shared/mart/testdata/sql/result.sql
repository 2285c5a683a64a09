CREATE TEMP TABLE _freshet_result AS
SELECT 1 AS id, 0.5 AS score;

SELECT `id`, `score`
FROM _freshet_result
GROUP BY `id`, `score`
HAVING IF(COUNT(*) > 1, ERROR('the query returns several rows for one key; group its result by the key to find them'), FALSE)
