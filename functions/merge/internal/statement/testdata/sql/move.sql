-- For a table in shards:
-- Gives each row that was moved to another key, for the columns that it leaves out, the values that its old key last had.
MERGE `p.lake.accounts_changes` AS stored
USING (
  WITH _source_moves AS (
    SELECT *, SPLIT(_source_stated) AS _source_own FROM `p.lake.accounts_changes`
    WHERE _source_operation = 'move' AND _source_stated IS NOT NULL AND _source_position >= "11"
  ),
  _source_left AS (
    SELECT `shard`, `id`, _source_position FROM `p.lake.accounts_changes`
    WHERE _source_operation IN ('delete', 'move') AND _source_position IN (SELECT _source_position FROM _source_moves)
    -- Where a computed key has stayed the same, the moved row has taken the place of the delete.
    QUALIFY ROW_NUMBER() OVER (PARTITION BY _source_position, `shard` ORDER BY _source_operation) = 1
  ),
  _source_before AS (
    SELECT stored.*, incoming._source_position AS _source_moved_at
    FROM `p.lake.accounts_changes` AS stored
    JOIN _source_left AS incoming ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE IFNULL(stored._source_position, '0') < incoming._source_position
    QUALIFY ROW_NUMBER() OVER (PARTITION BY incoming._source_position, incoming.`shard` ORDER BY stored.`_source_position` DESC, stored.`_source_uploaded_at` DESC, stored.`_source_file` DESC, stored.`_source_generation` DESC, stored.`_source_line` DESC) = 1
  )
  SELECT moved.`shard`, moved.`id`, moved.`_source_position`,
    IF("bio" IN UNNEST(_source_own), moved.`Bio`, earlier.`Bio`) AS `Bio`,
    IF("tags" IN UNNEST(_source_own), moved.`tags`, IFNULL(earlier.`tags`, [])) AS `tags`,
    IF("length" IN UNNEST(_source_own), moved.`length`, earlier.`length`) AS `length`,
    NULLIF(ARRAY_TO_STRING([CAST(NULL AS STRING),
      IF("bio" IN UNNEST(_source_own) OR NOT earlier._source_deleted AND "bio" NOT IN UNNEST(SPLIT(earlier._source_unstated)), NULL, "bio")], ','), '') AS _source_unstated
  FROM _source_moves AS moved
  LEFT JOIN _source_before AS earlier ON earlier._source_moved_at = moved._source_position
    AND earlier.`shard` IS NOT DISTINCT FROM moved.`shard`
) AS incoming
ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored._source_position = incoming._source_position
WHEN MATCHED AND TO_JSON_STRING(STRUCT(stored.`Bio`, stored.`tags`, stored.`length`, stored.`_source_unstated`)) != TO_JSON_STRING(STRUCT(incoming.`Bio`, incoming.`tags`, incoming.`length`, incoming.`_source_unstated`)) THEN UPDATE SET
  `Bio` = incoming.`Bio`,
  `tags` = incoming.`tags`,
  `length` = incoming.`length`,
  `_source_unstated` = incoming.`_source_unstated`;
