-- For every version, for a history:
-- Keeps the best row of each version of a key.
MERGE `p.lake.customers_changes` AS stored
USING (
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
    SELECT *, (
      op = 'd'
    ) IS TRUE AS _source_deleted, TRUE AS _source_passes
    FROM _source_typed
  )
  SELECT * FROM _source_rows
  WHERE _source_passes
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `seen` ORDER BY `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`seen` IS NOT DISTINCT FROM incoming.`seen`
WHEN MATCHED AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`_source_uploaded_at` IS DISTINCT FROM stored.`_source_uploaded_at`
      THEN incoming.`_source_uploaded_at` > stored.`_source_uploaded_at` OR stored.`_source_uploaded_at` IS NULL
    WHEN incoming.`_source_file` IS DISTINCT FROM stored.`_source_file`
      THEN incoming.`_source_file` > stored.`_source_file` OR stored.`_source_file` IS NULL
    WHEN incoming.`_source_generation` IS DISTINCT FROM stored.`_source_generation`
      THEN incoming.`_source_generation` > stored.`_source_generation` OR stored.`_source_generation` IS NULL
    WHEN incoming.`_source_line` IS DISTINCT FROM stored.`_source_line`
      THEN incoming.`_source_line` > stored.`_source_line` OR stored.`_source_line` IS NULL
    ELSE stored._source_deleted AND incoming._source_deleted -- Without a history, only its key and rank were kept.
  END THEN UPDATE SET
  `id` = incoming.`id`,
  `email` = incoming.`email`,
  `op` = incoming.`op`,
  `seen` = incoming.`seen`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_source_deleted` = incoming.`_source_deleted`
WHEN NOT MATCHED THEN
  INSERT (`id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted`)
  VALUES (incoming.`id`, incoming.`email`, incoming.`op`, incoming.`seen`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_deleted`);

-- For only the deletes, as one of several jobs:
-- Keeps the best row of each version of a key.
MERGE `p.lake.stock_changes` AS stored
USING (
  WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at, CAST(@days[OFFSET(i)] AS DATE) AS dt
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `c`, `_n`),
      `a` AS `code`,
      `c` AS `units`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_computed_0 AS (
    SELECT *, CAST((
      UPPER(code)
    ) AS STRING) AS `sku`
    FROM _source_typed
  ),
  _source_computed_1 AS (
    SELECT *, CAST((
      dt - 1
    ) AS DATE) AS `counted`
    FROM _source_computed_0
  ),
  _source_computed_2 AS (
    SELECT *, IF((
      units IS NULL
    ), NULL, CAST((
      DIV(100, units)
    ) AS INT64)) AS `boxes`
    FROM _source_computed_1
  ),
  _source_rows AS (
    SELECT *, (
      units IS NULL
    ) IS TRUE AS _source_deleted,
    -- A delete row may lack the columns that `where` reads, so only FALSE keeps it out.
    IFNULL((
      units >= 0
    ), (
      units IS NULL
    ) IS TRUE) AS _source_passes
    FROM _source_computed_2
  )
  SELECT * FROM _source_rows
  WHERE _source_passes AND _source_deleted AND (`counted` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09')
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `sku`, `dt` ORDER BY `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`counted` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`counted` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`counted` IS NULL)
  AND (stored.`sku` = incoming.`sku` OR (stored.`sku` IS NULL AND incoming.`sku` IS NULL))
  AND stored.`dt` IS NOT DISTINCT FROM incoming.`dt`
WHEN MATCHED AND (stored.`counted` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02') AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`_source_uploaded_at` IS DISTINCT FROM stored.`_source_uploaded_at`
      THEN incoming.`_source_uploaded_at` > stored.`_source_uploaded_at` OR stored.`_source_uploaded_at` IS NULL
    WHEN incoming.`_source_file` IS DISTINCT FROM stored.`_source_file`
      THEN incoming.`_source_file` > stored.`_source_file` OR stored.`_source_file` IS NULL
    WHEN incoming.`_source_generation` IS DISTINCT FROM stored.`_source_generation`
      THEN incoming.`_source_generation` > stored.`_source_generation` OR stored.`_source_generation` IS NULL
    WHEN incoming.`_source_line` IS DISTINCT FROM stored.`_source_line`
      THEN incoming.`_source_line` > stored.`_source_line` OR stored.`_source_line` IS NULL
    ELSE FALSE
  END THEN UPDATE SET
  `sku` = incoming.`sku`,
  `counted` = incoming.`counted`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_source_deleted` = incoming.`_source_deleted`
WHEN NOT MATCHED THEN
  INSERT (`sku`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted`)
  VALUES (incoming.`sku`, incoming.`counted`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_deleted`);

-- For an envelope:
-- Keeps the best row of each version of a key.
MERGE `p.lake.accounts_changes` AS stored
USING (
  WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `b`, `c`, `d`, `f`, `g`, `h`, `_n`, `_s`),
      `a` AS `shard`,
      `b` AS `id`,
      `c` AS `Bio`,
      `d` AS `tags`,
      `f` AS `_source_operation`,
      `g` AS `_source_position`,
      `h` AS `_source_changed_at`,
      `_n` AS `_source_line`,
      `_s` AS `_source_stated`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_computed_0 AS (
    SELECT *, IF((
      _source_operation IN ('delete', 'truncate')
    ), NULL, IF((_source_stated IS NULL OR "length" IN UNNEST(SPLIT(_source_stated))), CAST((
      LENGTH(bio)
    ) AS INT64), NULL)) AS `length`
    FROM _source_typed
  ),
  _source_rows AS (
    SELECT *, (
      _source_operation IN ('delete', 'truncate')
    ) IS TRUE AS _source_deleted,
    -- A delete row may lack the columns that `where` reads, so only FALSE keeps it out.
    IFNULL((
      IF(_source_operation != 'truncate', (id > 0
), NULL)
    ), (
      _source_operation IN ('delete', 'truncate')
    ) IS TRUE) AS _source_passes
    FROM _source_computed_0
  )
  SELECT * FROM _source_rows
  WHERE _source_passes
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `shard`, `id`, `_source_position` ORDER BY `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`shard` = incoming.`shard` OR (stored.`shard` IS NULL AND incoming.`shard` IS NULL))
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND stored.`_source_position` IS NOT DISTINCT FROM incoming.`_source_position`
WHEN MATCHED AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`_source_uploaded_at` IS DISTINCT FROM stored.`_source_uploaded_at`
      THEN incoming.`_source_uploaded_at` > stored.`_source_uploaded_at` OR stored.`_source_uploaded_at` IS NULL
    WHEN incoming.`_source_file` IS DISTINCT FROM stored.`_source_file`
      THEN incoming.`_source_file` > stored.`_source_file` OR stored.`_source_file` IS NULL
    WHEN incoming.`_source_generation` IS DISTINCT FROM stored.`_source_generation`
      THEN incoming.`_source_generation` > stored.`_source_generation` OR stored.`_source_generation` IS NULL
    WHEN incoming.`_source_line` IS DISTINCT FROM stored.`_source_line`
      THEN incoming.`_source_line` > stored.`_source_line` OR stored.`_source_line` IS NULL
    ELSE stored._source_deleted AND incoming._source_deleted -- Without a history, only its key and rank were kept.
  END THEN UPDATE SET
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
  `_source_stated` = incoming.`_source_stated`,
  `_source_deleted` = incoming.`_source_deleted`
WHEN NOT MATCHED THEN
  INSERT (`shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`, `_source_stated`, `_source_deleted`)
  VALUES (incoming.`shard`, incoming.`id`, incoming.`Bio`, incoming.`tags`, incoming.`length`, incoming.`_source_operation`, incoming.`_source_position`, incoming.`_source_changed_at`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_unstated`, incoming.`_source_stated`, incoming.`_source_deleted`);
