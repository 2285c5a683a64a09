-- For the keys of a batch:
-- Works out the intervals of some keys anew, from all their changes.
MERGE `p.lake.customers_history` AS stored
USING (
  WITH _source_keys AS (
    SELECT DISTINCT `id` FROM `p.lake.customers_changes`
    WHERE (`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
      AND CONCAT(CAST(_source_generation AS STRING), '/', _source_file) IN UNNEST(@files)
  ),
  _source_changes AS (
    SELECT stored.*, stored.`seen` AS _source_time
    FROM `p.lake.customers_changes` AS stored
    JOIN _source_keys AS incoming ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
  ),
  _source_boundaries AS (
    SELECT * FROM _source_changes
    WHERE TRUE
    QUALIFY IF(_source_deleted, '', TO_JSON_STRING(STRUCT(`email`))) IS DISTINCT FROM
      LAG(IF(_source_deleted, '', TO_JSON_STRING(STRUCT(`email`)))) OVER (PARTITION BY `id` ORDER BY `seen`)
  ),
  _source_intervals AS (
    SELECT `id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`,
      _source_time AS _valid_from,
      LEAD(_source_time) OVER (PARTITION BY `id` ORDER BY `seen`) AS _valid_to,
      NOT _source_deleted AS _source_stays
    FROM _source_boundaries
    UNION ALL -- A stored interval goes unless it is among those above.
    SELECT stored.`id`, NULL, NULL, stored.`seen`, NULL, NULL, NULL, NULL, NULL, NULL, FALSE FROM `p.lake.customers_history` AS stored
    JOIN _source_keys AS incoming ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
    WHERE (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
  )
  SELECT * FROM _source_intervals
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `seen` ORDER BY _source_stays DESC) = 1
) AS incoming
ON (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`seen` IS NOT DISTINCT FROM incoming.`seen`
WHEN MATCHED AND NOT incoming._source_stays THEN DELETE
WHEN MATCHED AND incoming._source_stays THEN UPDATE SET
  `id` = incoming.`id`,
  `email` = incoming.`email`,
  `op` = incoming.`op`,
  `seen` = incoming.`seen`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_valid_from` = incoming.`_valid_from`,
  `_valid_to` = incoming.`_valid_to`
WHEN NOT MATCHED AND incoming._source_stays THEN
  INSERT (`id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`)
  VALUES (incoming.`id`, incoming.`email`, incoming.`op`, incoming.`seen`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_valid_from`, incoming.`_valid_to`);

-- For every key, as one of several jobs:
-- Works out the intervals of some keys anew, from all their changes.
MERGE `p.lake.customers_history` AS stored
USING (
  WITH _source_changes AS (
    SELECT stored.*, stored.`seen` AS _source_time
    FROM `p.lake.customers_changes` AS stored
    WHERE TRUE
  ),
  _source_boundaries AS (
    SELECT * FROM _source_changes
    WHERE TRUE
    QUALIFY IF(_source_deleted, '', TO_JSON_STRING(STRUCT(`email`))) IS DISTINCT FROM
      LAG(IF(_source_deleted, '', TO_JSON_STRING(STRUCT(`email`)))) OVER (PARTITION BY `id` ORDER BY `seen`)
  ),
  _source_intervals AS (
    SELECT `id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`,
      _source_time AS _valid_from,
      LEAD(_source_time) OVER (PARTITION BY `id` ORDER BY `seen`) AS _valid_to,
      NOT _source_deleted AS _source_stays
    FROM _source_boundaries
    UNION ALL -- A stored interval goes unless it is among those above.
    SELECT stored.`id`, NULL, NULL, stored.`seen`, NULL, NULL, NULL, NULL, NULL, NULL, FALSE FROM `p.lake.customers_history` AS stored
    WHERE TRUE
  )
  SELECT * FROM _source_intervals
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `seen` ORDER BY _source_stays DESC) = 1
) AS incoming
ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`seen` IS NOT DISTINCT FROM incoming.`seen`
WHEN MATCHED AND NOT incoming._source_stays AND (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00') THEN DELETE
WHEN MATCHED AND incoming._source_stays AND (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00') THEN UPDATE SET
  `id` = incoming.`id`,
  `email` = incoming.`email`,
  `op` = incoming.`op`,
  `seen` = incoming.`seen`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_valid_from` = incoming.`_valid_from`,
  `_valid_to` = incoming.`_valid_to`
WHEN NOT MATCHED AND incoming._source_stays AND (incoming.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00') THEN
  INSERT (`id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`)
  VALUES (incoming.`id`, incoming.`email`, incoming.`op`, incoming.`seen`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_valid_from`, incoming.`_valid_to`);

-- For an envelope:
-- Works out the intervals of some keys anew, from all their changes.
MERGE `p.lake.accounts_history` AS stored
USING (
  WITH _source_changes AS (
    SELECT stored.*,
      -- A snapshot's row has the time of its scan, which may be after the next change.
      MIN(stored.`_source_changed_at`) OVER (PARTITION BY stored.`shard`, stored.`id` ORDER BY stored._source_position DESC) AS _source_time
    FROM `p.lake.accounts_changes` AS stored
    WHERE TRUE
  ),
  _source_boundaries AS (
    SELECT * FROM _source_changes
  ),
  _source_intervals AS (
    SELECT `shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`,
      _source_time AS _valid_from,
      LEAD(_source_time) OVER (PARTITION BY `shard`, `id` ORDER BY `_source_position`) AS _valid_to,
      NOT _source_deleted AS _source_stays
    FROM _source_boundaries
    UNION ALL -- A stored interval goes unless it is among those above.
    SELECT stored.`shard`, stored.`id`, NULL, NULL, NULL, NULL, stored.`_source_position`, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, FALSE FROM `p.lake.accounts_history` AS stored
    WHERE TRUE
  )
  SELECT * FROM _source_intervals
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `shard`, `id`, `_source_position` ORDER BY _source_stays DESC) = 1
) AS incoming
ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`_source_position` IS NOT DISTINCT FROM incoming.`_source_position`
WHEN MATCHED AND NOT incoming._source_stays THEN DELETE
WHEN MATCHED AND incoming._source_stays THEN UPDATE SET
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
  `_source_unstated` = incoming.`_source_unstated`,
  `_valid_from` = incoming.`_valid_from`,
  `_valid_to` = incoming.`_valid_to`
WHEN NOT MATCHED AND incoming._source_stays THEN
  INSERT (`shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`, `_valid_from`, `_valid_to`)
  VALUES (incoming.`shard`, incoming.`id`, incoming.`Bio`, incoming.`tags`, incoming.`length`, incoming.`_source_operation`, incoming.`_source_position`, incoming.`_source_changed_at`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`, incoming.`_valid_from`, incoming.`_valid_to`);

-- For partial updates:
-- Works out the intervals of some keys anew, from all their changes.
MERGE `p.lake.profiles_history` AS stored
USING (
  WITH _source_changes AS (
    SELECT stored.*, stored.`dt` AS _source_time
    FROM `p.lake.profiles_changes` AS stored
    WHERE TRUE
    QUALIFY ROW_NUMBER() OVER (PARTITION BY stored.`id`, stored.`dt` ORDER BY stored.`_source_uploaded_at` DESC, stored.`_source_file` DESC, stored.`_source_generation` DESC, stored.`_source_line` DESC) = 1
  ),
  _source_boundaries AS (
    SELECT * FROM _source_changes
  ),
  _source_intervals AS (
    SELECT `id`, `day`, `name`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`,
      _source_time AS _valid_from,
      LEAD(_source_time) OVER (PARTITION BY `id` ORDER BY `dt`) AS _valid_to,
      NOT _source_deleted AS _source_stays
    FROM _source_boundaries
    UNION ALL -- A stored interval goes unless it is among those above.
    SELECT stored.`id`, NULL, NULL, stored.`dt`, NULL, NULL, NULL, NULL, NULL, NULL, NULL, FALSE FROM `p.lake.profiles_history` AS stored
    WHERE TRUE
  )
  SELECT * FROM _source_intervals
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `dt` ORDER BY _source_stays DESC) = 1
) AS incoming
ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`dt` IS NOT DISTINCT FROM incoming.`dt`
WHEN MATCHED AND NOT incoming._source_stays THEN DELETE
WHEN MATCHED AND incoming._source_stays THEN UPDATE SET
  `id` = incoming.`id`,
  `day` = incoming.`day`,
  `name` = incoming.`name`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_source_unstated` = incoming.`_source_unstated`,
  `_valid_from` = incoming.`_valid_from`,
  `_valid_to` = incoming.`_valid_to`
WHEN NOT MATCHED AND incoming._source_stays THEN
  INSERT (`id`, `day`, `name`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`, `_valid_from`, `_valid_to`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`name`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`, incoming.`_valid_from`, incoming.`_valid_to`);
