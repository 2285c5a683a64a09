MERGE `p.mart.m` AS stored
USING _freshet_result AS incoming
ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND IF(NOT IS_NAN(stored.`score`), stored.`score`, 0) = IF(NOT IS_NAN(incoming.`score`), incoming.`score`, 0)
  AND stored.`score` IS NOT DISTINCT FROM incoming.`score`
WHEN MATCHED THEN UPDATE SET
  `id` = incoming.`id`,
  `score` = incoming.`score`
WHEN NOT MATCHED THEN INSERT (`id`, `score`)
  VALUES (incoming.`id`, incoming.`score`)
