-- For an erasure:
-- Deletes the error records of erased rows. That of a refused file stays, without its message.
MERGE `p.lake.orders_error_records` AS stored
USING (
  SELECT id, TRUE AS goes FROM UNNEST(@deleted) AS id
  UNION DISTINCT
  SELECT id, FALSE FROM UNNEST(@cleared) AS id
) AS incoming
ON (stored.`timestamp` BETWEEN TIMESTAMP '2026-10-09 00:00:00+00' AND TIMESTAMP '2026-10-09 23:59:59.999999+00')
  AND stored.id = incoming.id
WHEN MATCHED AND incoming.goes THEN DELETE
WHEN MATCHED THEN UPDATE SET
  errorMessage = '{"errors":[{"debugInfo":"","location":"","message":"file refused: the reason has been cleared, as it quoted an erased value","reason":"invalid"}],"index":0}';
