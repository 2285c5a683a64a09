-- For the keys that are linked:
-- Gives some keys their newest version, from the table of changes.
MERGE `p.lake.accounts` AS stored
USING (
  WITH _source_keys AS (
    -- What happens to other keys bears on those that a row was moved to, or that a truncate has removed.
    SELECT `shard`, `id`, LOGICAL_OR(FALSE) AS _source_addable FROM `p.lake.accounts_changes`
    WHERE FALSE OR _source_operation IN ('move', 'truncated') AND _source_position >= "11"
    GROUP BY `shard`, `id`
  ),
  _source_changes AS (
    SELECT stored.*, incoming._source_addable AS _source_addable
    FROM `p.lake.accounts_changes` AS stored
    JOIN _source_keys AS incoming ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE TRUE
  )
  SELECT * FROM _source_changes
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `shard`, `id` ORDER BY `_source_position` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
WHEN MATCHED AND incoming._source_deleted THEN DELETE
WHEN MATCHED AND NOT incoming._source_deleted
  AND TO_JSON_STRING(STRUCT(stored.`shard`, stored.`id`, stored.`Bio`, stored.`tags`, stored.`length`, stored.`_source_operation`, stored.`_source_position`, stored.`_source_changed_at`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_source_unstated`)) != TO_JSON_STRING(STRUCT(incoming.`shard`, incoming.`id`, incoming.`Bio`, incoming.`tags`, incoming.`length`, incoming.`_source_operation`, incoming.`_source_position`, incoming.`_source_changed_at`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`)) THEN UPDATE SET
  `shard` = incoming.`shard`,
  `id` = incoming.`id`,
  `Bio` = incoming.`Bio`,
  `tags` = incoming.`tags`,
  `length` = incoming.`length`,
  `_source_operation` = incoming.`_source_operation`,
  `_source_position` = incoming.`_source_position`,
  `_source_changed_at` = incoming.`_source_changed_at`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_source_unstated` = incoming.`_source_unstated`
WHEN NOT MATCHED AND NOT incoming._source_deleted AND incoming._source_addable THEN
  INSERT (`shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`)
  VALUES (incoming.`shard`, incoming.`id`, incoming.`Bio`, incoming.`tags`, incoming.`length`, incoming.`_source_operation`, incoming.`_source_position`, incoming.`_source_changed_at`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`);

-- For partial updates, as one of several jobs:
-- Gives some keys their newest version, from the table of changes.
MERGE `p.lake.profiles` AS stored
USING (
  WITH _source_keys AS (
    SELECT DISTINCT `id` FROM `p.lake.profiles_changes`
    WHERE (`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR `day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR `day` IS NULL)
      AND CONCAT(CAST(_source_generation AS STRING), '/', _source_file) IN UNNEST(@files)
  ),
  _source_changes AS (
    SELECT stored.*, TRUE AS _source_addable
    FROM `p.lake.profiles_changes` AS stored
    JOIN _source_keys AS incoming ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  )
  SELECT * FROM _source_changes
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id` ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
WHEN MATCHED AND incoming._source_deleted AND (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02') THEN DELETE
WHEN MATCHED AND NOT incoming._source_deleted AND (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02')
  AND TO_JSON_STRING(STRUCT(stored.`id`, stored.`day`, stored.`name`, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_source_unstated`)) != TO_JSON_STRING(STRUCT(incoming.`id`, incoming.`day`, incoming.`name`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`)) THEN UPDATE SET
  `id` = incoming.`id`,
  `day` = incoming.`day`,
  `name` = incoming.`name`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_source_unstated` = incoming.`_source_unstated`
WHEN NOT MATCHED AND NOT incoming._source_deleted AND incoming._source_addable AND (incoming.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02') THEN
  INSERT (`id`, `day`, `name`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`name`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`);
