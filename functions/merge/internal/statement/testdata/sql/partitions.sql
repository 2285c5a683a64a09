-- For the keys of a batch:
-- Finds the partitions that hold some keys. Of the stored rows it reads only the key and the partition column.
WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `b`, `c`, `d`, `_n`),
      `a` AS `id`,
      `b` AS `email`,
      `c` AS `op`,
      `d` AS `seen`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_rows AS (
    SELECT *, FALSE AS _source_deleted, TRUE AS _source_passes
    FROM _source_typed
  ),
  _source_keys AS (
    SELECT DISTINCT `id` FROM _source_rows
  ),
_source_stored AS (
  SELECT `id`, `seen` FROM `p.lake.customers`
  UNION ALL
  SELECT `id`, `seen` FROM `p.lake.customers_changes`
  UNION ALL
  SELECT `id`, `seen` FROM `p.lake.customers_history`
)
SELECT DISTINCT CAST(stored.`seen` AS DATE) AS day
FROM _source_stored AS stored
JOIN _source_keys AS incoming ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL));

-- For the keys of a batch, and the range of each day:
-- Finds the partitions that hold some keys. Of the stored rows it reads only the key and the partition column.
WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `b`, `c`, `d`, `_n`),
      `a` AS `id`,
      `b` AS `email`,
      `c` AS `op`,
      `d` AS `seen`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_rows AS (
    SELECT *, FALSE AS _source_deleted, TRUE AS _source_passes
    FROM _source_typed
  ),
  _source_keys AS (
    SELECT DISTINCT `id` FROM _source_rows
  ),
_source_stored AS (
  SELECT `id`, `seen` FROM `p.lake.customers`
  UNION ALL
  SELECT `id`, `seen` FROM `p.lake.customers_changes`
  UNION ALL
  SELECT `id`, `seen` FROM `p.lake.customers_history`
)
SELECT CAST(stored.`seen` AS DATE) AS day,
  MIN(stored.`id`) AS lowest, MAX(stored.`id`) AS highest, LOGICAL_OR(incoming.`id` IS NOT NULL) AS found
FROM _source_stored AS stored
LEFT JOIN _source_keys AS incoming ON stored.`id` = incoming.`id`
  AND stored.`id` BETWEEN -128 AND 383
GROUP BY 1;

-- For the keys of a repair:
-- Finds the partitions that hold some keys. Of the stored rows it reads only the key and the partition column.
WITH _source_keys AS (
    SELECT DISTINCT `id` FROM `p.lake.orders_named`
  ),
_source_stored AS (
  SELECT `id`, `day` FROM `p.lake.orders`
)
SELECT DISTINCT CAST(stored.`day` AS DATE) AS day
FROM _source_stored AS stored
JOIN _source_keys AS incoming ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL));

-- For every row:
-- Finds the partitions that hold some keys. Of the stored rows it reads only the key and the partition column.
WITH _source_stored AS (
  SELECT `day` FROM `p.lake.prices`
  UNION ALL
  SELECT `day` FROM `p.lake.prices_changes`
  UNION ALL
  SELECT `day` FROM `p.lake.prices_history`
)
SELECT DISTINCT CAST(stored.`day` AS DATE) AS day
FROM _source_stored AS stored;
