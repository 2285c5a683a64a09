-- Adopted rows beyond the number of equal ones in the rebuilt table.
SELECT IFNULL(SUM(GREATEST(adopted.copies - IFNULL(rebuilt.copies, 0), 0)), 0) AS count
FROM (
  SELECT TO_JSON_STRING(STRUCT(`id`, `day`, `score`)) AS content, COUNT(*) AS copies
  FROM `p.lake.s`
  WHERE _source_file IS NULL
  GROUP BY 1
) AS adopted
LEFT JOIN (
  SELECT TO_JSON_STRING(STRUCT(`id`, `day`, `score`)) AS content, COUNT(*) AS copies
  FROM `p.lake.staging`
  GROUP BY 1
) AS rebuilt ON adopted.content = rebuilt.content
