MERGE `p.lake.s` AS stored
USING (
  SELECT * FROM _source_batch
  WHERE (
    id > 0
  )
  AND (`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR `day` IS NULL)
) AS incoming
ON (stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  AND stored._source_file = incoming._source_file
  AND stored._source_generation = incoming._source_generation
  AND stored._source_line = incoming._source_line
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `score`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`score`)
WHEN NOT MATCHED BY SOURCE
  AND (stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  AND stored._source_file IN UNNEST(@replaced)
  THEN DELETE
