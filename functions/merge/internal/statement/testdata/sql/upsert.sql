-- For a FLOAT64 in order_by, and adopted rows:
MERGE `p.lake.orders` AS stored
USING (
  WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at, CAST(@days[OFFSET(i)] AS DATE) AS dt
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `b`, `c`, `d`, `_n`),
      `a` AS `id`,
      `b` AS `day`,
      `c` AS `score`,
      `d` AS `stored`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_rows AS (
    SELECT *, FALSE AS _source_deleted, (
      id > 0
    ) IS TRUE AS _source_passes
    FROM _source_typed
  ),
  _source_versions AS (
    SELECT `id`, `day`, `score`, `stored`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM _source_rows
    WHERE _source_passes
  )
  SELECT * FROM _source_versions
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id` ORDER BY `score` DESC, IFNULL(`dt`, DATE '2026-09-30') DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09')
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
WHEN MATCHED AND CASE -- The first difference decides, and NULL is lowest.
    WHEN IS_NAN(stored.`score`) AND NOT IS_NAN(incoming.`score`) THEN TRUE
    WHEN incoming.`score` IS DISTINCT FROM stored.`score`
      THEN incoming.`score` > stored.`score` OR stored.`score` IS NULL
    WHEN IFNULL(incoming.`dt`, DATE '2026-09-30') IS DISTINCT FROM IFNULL(stored.`dt`, DATE '2026-09-30')
      THEN IFNULL(incoming.`dt`, DATE '2026-09-30') > IFNULL(stored.`dt`, DATE '2026-09-30') OR IFNULL(stored.`dt`, DATE '2026-09-30') IS NULL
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
  `id` = incoming.`id`,
  `day` = incoming.`day`,
  `score` = incoming.`score`,
  stored.`stored` = incoming.`stored`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `score`, `stored`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`score`, incoming.`stored`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`);

-- For a key that has no NULL, and whose range is known:
MERGE `p.lake.customers` AS stored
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
  ),
  _source_versions AS (
    SELECT `id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM _source_rows
    WHERE _source_passes
    UNION ALL -- Earlier deletes compete too, so that an older row cannot bring its key back.
    SELECT `id`, NULL, NULL, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM `p.lake.customers_changes`
    WHERE _source_deleted AND (`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
  )
  SELECT * FROM _source_versions
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `id` ORDER BY `seen` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`seen` BETWEEN TIMESTAMP '2026-10-01 00:00:00+00' AND TIMESTAMP '2026-10-31 23:59:59.999999+00')
  AND stored.`id` = incoming.`id`
  AND stored.`id` BETWEEN -128 AND 383
WHEN MATCHED AND incoming._source_deleted AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`seen` IS DISTINCT FROM stored.`seen`
      THEN incoming.`seen` > stored.`seen` OR stored.`seen` IS NULL
    WHEN incoming.`_source_uploaded_at` IS DISTINCT FROM stored.`_source_uploaded_at`
      THEN incoming.`_source_uploaded_at` > stored.`_source_uploaded_at` OR stored.`_source_uploaded_at` IS NULL
    WHEN incoming.`_source_file` IS DISTINCT FROM stored.`_source_file`
      THEN incoming.`_source_file` > stored.`_source_file` OR stored.`_source_file` IS NULL
    WHEN incoming.`_source_generation` IS DISTINCT FROM stored.`_source_generation`
      THEN incoming.`_source_generation` > stored.`_source_generation` OR stored.`_source_generation` IS NULL
    WHEN incoming.`_source_line` IS DISTINCT FROM stored.`_source_line`
      THEN incoming.`_source_line` > stored.`_source_line` OR stored.`_source_line` IS NULL
    ELSE FALSE
  END THEN DELETE
WHEN MATCHED AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`seen` IS DISTINCT FROM stored.`seen`
      THEN incoming.`seen` > stored.`seen` OR stored.`seen` IS NULL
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
  `id` = incoming.`id`,
  `email` = incoming.`email`,
  `op` = incoming.`op`,
  `seen` = incoming.`seen`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`
WHEN NOT MATCHED AND NOT incoming._source_deleted THEN
  INSERT (`id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)
  VALUES (incoming.`id`, incoming.`email`, incoming.`op`, incoming.`seen`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`);

-- For a STRING in order_by:
MERGE `p.lake.prices` AS stored
USING (
  WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at, CAST(@days[OFFSET(i)] AS DATE) AS dt
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `b`, `c`, `_n`),
      `a` AS `id`,
      `b` AS `day`,
      `c` AS `position`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_rows AS (
    SELECT *, FALSE AS _source_deleted, TRUE AS _source_passes
    FROM _source_typed
  ),
  _source_versions AS (
    SELECT `id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM _source_rows
    WHERE _source_passes
  )
  SELECT * FROM _source_versions
  WHERE TRUE
  QUALIFY IF(COUNT(DISTINCT IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')))
      OVER (PARTITION BY `id`, REGEXP_REPLACE(IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')) > 1,
      ERROR("order_by position is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`position`, '/')[0], 20, '0') || LPAD(SPLIT(`position`, '/')[1], 20, '0')"), TRUE)
    AND ROW_NUMBER() OVER (PARTITION BY `id` ORDER BY `position` DESC, `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
WHEN MATCHED AND CASE -- The first difference decides, and NULL is lowest.
    WHEN IF(REGEXP_CONTAINS(incoming.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(incoming.`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(incoming.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
      != IF(REGEXP_CONTAINS(stored.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(stored.`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(stored.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
      AND REGEXP_REPLACE(IF(REGEXP_CONTAINS(incoming.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(incoming.`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(incoming.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')
      = REGEXP_REPLACE(IF(REGEXP_CONTAINS(stored.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(stored.`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(stored.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')
      THEN ERROR("order_by position is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`position`, '/')[0], 20, '0') || LPAD(SPLIT(`position`, '/')[1], 20, '0')")
    WHEN incoming.`position` IS DISTINCT FROM stored.`position`
      THEN incoming.`position` > stored.`position` OR stored.`position` IS NULL
    WHEN incoming.`dt` IS DISTINCT FROM stored.`dt`
      THEN incoming.`dt` > stored.`dt` OR stored.`dt` IS NULL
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
  `id` = incoming.`id`,
  `day` = incoming.`day`,
  `position` = incoming.`position`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`);

-- For deletes and computed columns, as one of several jobs:
MERGE `p.lake.stock` AS stored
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
  ),
  _source_versions AS (
    SELECT `code`, `sku`, `units`, `boxes`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM _source_rows
    WHERE _source_passes AND (`counted` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09')
    UNION ALL -- Earlier deletes compete too, so that an older row cannot bring its key back.
    SELECT NULL, `sku`, NULL, NULL, NULL, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM `p.lake.stock_changes`
    WHERE _source_deleted AND (`counted` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR `counted` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR `counted` IS NULL)
  )
  SELECT * FROM _source_versions
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY `sku` ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`counted` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`counted` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`counted` IS NULL)
  AND (stored.`sku` = incoming.`sku` OR (stored.`sku` IS NULL AND incoming.`sku` IS NULL))
WHEN MATCHED AND incoming._source_deleted AND (stored.`counted` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02') AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`dt` IS DISTINCT FROM stored.`dt`
      THEN incoming.`dt` > stored.`dt` OR stored.`dt` IS NULL
    WHEN incoming.`_source_uploaded_at` IS DISTINCT FROM stored.`_source_uploaded_at`
      THEN incoming.`_source_uploaded_at` > stored.`_source_uploaded_at` OR stored.`_source_uploaded_at` IS NULL
    WHEN incoming.`_source_file` IS DISTINCT FROM stored.`_source_file`
      THEN incoming.`_source_file` > stored.`_source_file` OR stored.`_source_file` IS NULL
    WHEN incoming.`_source_generation` IS DISTINCT FROM stored.`_source_generation`
      THEN incoming.`_source_generation` > stored.`_source_generation` OR stored.`_source_generation` IS NULL
    WHEN incoming.`_source_line` IS DISTINCT FROM stored.`_source_line`
      THEN incoming.`_source_line` > stored.`_source_line` OR stored.`_source_line` IS NULL
    ELSE FALSE
  END THEN DELETE
WHEN MATCHED AND (stored.`counted` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02') AND CASE -- The first difference decides, and NULL is lowest.
    WHEN incoming.`dt` IS DISTINCT FROM stored.`dt`
      THEN incoming.`dt` > stored.`dt` OR stored.`dt` IS NULL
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
  `code` = incoming.`code`,
  `sku` = incoming.`sku`,
  `units` = incoming.`units`,
  `boxes` = incoming.`boxes`,
  `counted` = incoming.`counted`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`
WHEN NOT MATCHED AND NOT incoming._source_deleted THEN
  INSERT (`code`, `sku`, `units`, `boxes`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)
  VALUES (incoming.`code`, incoming.`sku`, incoming.`units`, incoming.`boxes`, incoming.`counted`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`);
