-- Adopted rows, here "incoming", that the rebuilt table lacks or has in an older version.
SELECT COUNT(*) AS count
FROM (
  SELECT *, TO_JSON_STRING(STRUCT(`id`, `day`)) AS _source_key
  FROM `p.lake.s`
  WHERE _source_file IS NULL
) AS incoming
LEFT JOIN (
  SELECT *, TO_JSON_STRING(STRUCT(`id`, `day`)) AS _source_key
  FROM `p.lake.staging`
) AS stored ON incoming._source_key = stored._source_key
WHERE stored._source_key IS NULL
OR CASE -- The first difference decides, and NULL is lowest.
  WHEN IS_NAN(stored.`score`) AND NOT IS_NAN(incoming.`score`) THEN TRUE
  WHEN incoming.`score` IS DISTINCT FROM stored.`score`
    THEN incoming.`score` > stored.`score` OR stored.`score` IS NULL
  ELSE FALSE
END
