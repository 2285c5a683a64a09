MERGE `p.mart.m` AS stored
USING _freshet_result AS incoming
ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.extract_date = DATE '2026-10-09' THEN DELETE
WHEN NOT MATCHED THEN INSERT (extract_date, `id`, `score`)
  VALUES (DATE '2026-10-09', incoming.`id`, incoming.`score`)
