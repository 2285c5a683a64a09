MERGE `p.mart.m` AS stored
USING _freshet_result AS incoming
ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND (stored.`score` = incoming.`score` OR (stored.`score` IS NULL AND incoming.`score` IS NULL) OR (IS_NAN(stored.`score`) AND IS_NAN(incoming.`score`)))
WHEN MATCHED THEN UPDATE SET
  `id` = incoming.`id`,
  `score` = incoming.`score`
WHEN NOT MATCHED THEN INSERT (`id`, `score`)
  VALUES (incoming.`id`, incoming.`score`)
