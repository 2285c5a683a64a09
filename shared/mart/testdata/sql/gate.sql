SELECT IF(COUNT(*) > 0, ERROR("check 1 found rows"), TRUE) AS passed FROM (
SELECT 1 AS id, 0.5 AS score
)
