-- For an envelope, and the keys that are linked:
-- Gives each version of some keys, for the columns that it leaves out, the values of the last version that has them.
MERGE `p.lake.accounts_changes` AS stored
USING (
  WITH _source_keys AS (
    -- What happens to other keys bears on those that a row was moved to, or that a truncate has removed.
    SELECT `shard`, `id`, LOGICAL_OR(CONCAT(CAST(_source_generation AS STRING), '/', _source_file) IN UNNEST(@files)) AS _source_addable FROM `p.lake.accounts_changes`
    WHERE CONCAT(CAST(_source_generation AS STRING), '/', _source_file) IN UNNEST(@files) OR _source_operation IN ('move', 'truncated') AND _source_position >= "11"
    GROUP BY `shard`, `id`
  ),
  _source_changes AS (
    SELECT stored.*, SPLIT(_source_stated) AS _source_own,
      -- Nothing is inherited across a delete. A row that was moved here has inherited from its old key.
      _source_deleted OR _source_stated IS NULL OR _source_operation = 'move' AS _source_whole,
      IF(_source_operation = 'move', SPLIT(_source_unstated), []) AS _source_unknown
    FROM `p.lake.accounts_changes` AS stored
    JOIN _source_keys AS incoming ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE TRUE
  ),
  _source_inherited AS (
    SELECT `shard`, `id`, `_source_position`, _source_whole,
      LAST_VALUE(IF(_source_whole OR "bio" IN UNNEST(_source_own),
        STRUCT(IF(_source_deleted, NULL, `Bio`) AS value, NOT _source_deleted AND "bio" NOT IN UNNEST(_source_unknown) AS known), NULL)
        IGNORE NULLS) OVER _source_earlier AS _source_0,
      LAST_VALUE(IF(_source_whole OR "tags" IN UNNEST(_source_own),
        STRUCT(IF(_source_deleted, NULL, `tags`) AS value, NOT _source_deleted AND "tags" NOT IN UNNEST(_source_unknown) AS known), NULL)
        IGNORE NULLS) OVER _source_earlier AS _source_1,
      LAST_VALUE(IF(_source_whole OR "length" IN UNNEST(_source_own),
        STRUCT(IF(_source_deleted, NULL, `length`) AS value, NOT _source_deleted AND "length" NOT IN UNNEST(_source_unknown) AS known), NULL)
        IGNORE NULLS) OVER _source_earlier AS _source_2
    FROM _source_changes
    WINDOW _source_earlier AS (PARTITION BY `shard`, `id` ORDER BY `_source_position`, `_source_uploaded_at`, `_source_file`, `_source_generation`, `_source_line` ROWS UNBOUNDED PRECEDING)
  )
  SELECT `shard`, `id`, `_source_position`,
    _source_0.value AS `Bio`,
    IFNULL(_source_1.value, []) AS `tags`,
    _source_2.value AS `length`,
    NULLIF(ARRAY_TO_STRING([CAST(NULL AS STRING), IF(_source_0.known, NULL, "bio")], ','), '') AS _source_unstated
  FROM _source_inherited
  WHERE NOT _source_whole
) AS incoming
ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`_source_position` IS NOT DISTINCT FROM incoming.`_source_position`
WHEN MATCHED AND TO_JSON_STRING(STRUCT(stored.`Bio`, stored.`tags`, stored.`length`, stored.`_source_unstated`)) != TO_JSON_STRING(STRUCT(incoming.`Bio`, incoming.`tags`, incoming.`length`, incoming.`_source_unstated`)) THEN UPDATE SET
  `Bio` = incoming.`Bio`,
  `tags` = incoming.`tags`,
  `length` = incoming.`length`,
  `_source_unstated` = incoming.`_source_unstated`;

-- For partial updates, as one of several jobs:
-- Gives each version of some keys, for the columns that it leaves out, the values of the last version that has them.
MERGE `p.lake.profiles_changes` AS stored
USING (
  WITH _source_keys AS (
    SELECT DISTINCT `id` FROM `p.lake.profiles_changes`
    WHERE (`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR `day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR `day` IS NULL)
      AND CONCAT(CAST(_source_generation AS STRING), '/', _source_file) IN UNNEST(@files)
  ),
  _source_changes AS (
    SELECT stored.*, SPLIT(_source_stated) AS _source_own,
      -- Nothing is inherited across a delete. A row that was moved here has inherited from its old key.
      _source_deleted OR _source_stated IS NULL AS _source_whole,
      ARRAY<STRING>[] AS _source_unknown
    FROM `p.lake.profiles_changes` AS stored
    JOIN _source_keys AS incoming ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  ),
  _source_inherited AS (
    SELECT `id`, `dt`, `_source_file`, `_source_generation`, `_source_line`, _source_whole,
      LAST_VALUE(IF(_source_whole OR "day" IN UNNEST(_source_own),
        STRUCT(IF(_source_deleted, NULL, `day`) AS value, NOT _source_deleted AND "day" NOT IN UNNEST(_source_unknown) AS known), NULL)
        IGNORE NULLS) OVER _source_earlier AS _source_0,
      LAST_VALUE(IF(_source_whole OR "name" IN UNNEST(_source_own),
        STRUCT(IF(_source_deleted, NULL, `name`) AS value, NOT _source_deleted AND "name" NOT IN UNNEST(_source_unknown) AS known), NULL)
        IGNORE NULLS) OVER _source_earlier AS _source_1
    FROM _source_changes
    WINDOW _source_earlier AS (PARTITION BY `id` ORDER BY `dt`, `_source_uploaded_at`, `_source_file`, `_source_generation`, `_source_line` ROWS UNBOUNDED PRECEDING)
  )
  SELECT `id`, `dt`, `_source_file`, `_source_generation`, `_source_line`,
    _source_0.value AS `day`,
    _source_1.value AS `name`,
    NULLIF(ARRAY_TO_STRING([CAST(NULL AS STRING), IF(_source_0.known, NULL, "day"), IF(_source_1.known, NULL, "name")], ','), '') AS _source_unstated
  FROM _source_inherited
  WHERE NOT _source_whole
) AS incoming
ON (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`dt` IS NOT DISTINCT FROM incoming.`dt`
  AND stored.`_source_file` IS NOT DISTINCT FROM incoming.`_source_file`
  AND stored.`_source_generation` IS NOT DISTINCT FROM incoming.`_source_generation`
  AND stored.`_source_line` IS NOT DISTINCT FROM incoming.`_source_line`
WHEN MATCHED AND (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02') AND TO_JSON_STRING(STRUCT(stored.`day`, stored.`name`, stored.`_source_unstated`)) != TO_JSON_STRING(STRUCT(incoming.`day`, incoming.`name`, incoming.`_source_unstated`)) THEN UPDATE SET
  `day` = incoming.`day`,
  `name` = incoming.`name`,
  `_source_unstated` = incoming.`_source_unstated`;
