-- For a table in shards:
-- Gives each key a delete of its own at every truncate that has removed it. No other statement then needs to know of truncates.
MERGE `p.lake.accounts_changes` AS stored
USING (
  WITH _source_truncates AS (
    SELECT *, LAG(_source_position, 1, '') OVER (PARTITION BY `shard` ORDER BY _source_position) AS _source_after
    FROM `p.lake.accounts_changes`
    WHERE _source_operation = 'truncate'
  ),
  _source_versions AS (
    SELECT `shard`, `id`, _source_deleted,
      IFNULL(_source_position, '0') AS _source_from, -- An adopted row comes before every change.
      LEAD(_source_position) OVER (PARTITION BY `shard`, `id` ORDER BY _source_position) AS _source_until
    FROM `p.lake.accounts_changes`
    WHERE _source_operation IS DISTINCT FROM 'truncated'
  )
  SELECT version.`shard`, version.`id`, cut.`_source_position`, cut.`_source_uploaded_at`, cut.`_source_file`, cut.`_source_generation`, cut.`_source_line`, cut.`_source_changed_at`, 'truncated' AS _source_operation, TRUE AS _source_deleted
  FROM _source_versions AS version
  JOIN _source_truncates AS cut ON version._source_from > cut._source_after AND version._source_from < cut._source_position
    AND version.`shard` IS NOT DISTINCT FROM cut.`shard`
  WHERE NOT version._source_deleted AND (version._source_until IS NULL OR version._source_until > cut._source_position)
) AS incoming
ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored._source_position = incoming._source_position
WHEN MATCHED AND TO_JSON_STRING(STRUCT(stored.`_source_position`, stored.`_source_uploaded_at`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_line`, stored.`_source_changed_at`)) != TO_JSON_STRING(STRUCT(incoming.`_source_position`, incoming.`_source_uploaded_at`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_line`, incoming.`_source_changed_at`)) THEN UPDATE SET
  `_source_position` = incoming.`_source_position`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_line` = incoming.`_source_line`,
  `_source_changed_at` = incoming.`_source_changed_at`
WHEN NOT MATCHED THEN
  INSERT (`shard`, `id`, `_source_position`, `_source_uploaded_at`, `_source_file`, `_source_generation`, `_source_line`, `_source_changed_at`, _source_operation, _source_deleted)
  VALUES (incoming.`shard`, incoming.`id`, incoming.`_source_position`, incoming.`_source_uploaded_at`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_line`, incoming.`_source_changed_at`, incoming._source_operation, incoming._source_deleted)
WHEN NOT MATCHED BY SOURCE AND stored._source_operation = 'truncated' THEN DELETE;
