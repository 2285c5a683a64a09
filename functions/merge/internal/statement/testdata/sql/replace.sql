-- For one branch of a table:
-- Puts the rows of a delivery in place of those of another, in one step.
MERGE `p.lake.prices` AS stored
USING (
  SELECT * FROM (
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
  )
  SELECT `id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line` FROM _source_rows
  WHERE _source_passes
  QUALIFY IF(COUNT(DISTINCT IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')))
      OVER (PARTITION BY `id`, REGEXP_REPLACE(IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')) > 1,
      ERROR("order_by position is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`position`, '/')[0], 20, '0') || LPAD(SPLIT(`position`, '/')[1], 20, '0')"), TRUE)
    AND ROW_NUMBER() OVER (PARTITION BY `id` ORDER BY `position` DESC, `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
  ) WHERE (`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09')
) AS incoming
ON FALSE -- With any other condition, BigQuery would join the whole table to both insert and delete.
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`)
WHEN NOT MATCHED BY SOURCE AND (stored.`day` BETWEEN DATE '2026-10-01' AND DATE '2026-10-02'
    OR stored.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR stored.`day` IS NULL) AND CONCAT(CAST(stored._source_generation AS STRING), '/', stored._source_file) IN UNNEST(@replaced) THEN DELETE;

-- For two days of a history:
-- Puts the rows of a delivery in place of those of another, in one step.
MERGE `p.lake.prices_changes` AS stored
USING (
  SELECT * FROM (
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
  )
  SELECT `id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted` FROM _source_rows
  WHERE _source_passes
  QUALIFY IF(COUNT(DISTINCT IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')))
      OVER (PARTITION BY `id`, `dt`, REGEXP_REPLACE(IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')) > 1,
      ERROR("order_by position is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`position`, '/')[0], 20, '0') || LPAD(SPLIT(`position`, '/')[1], 20, '0')"), TRUE)
    AND ROW_NUMBER() OVER (PARTITION BY `id`, `dt` ORDER BY `position` DESC, `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
  )
) AS incoming
ON FALSE -- With any other condition, BigQuery would join the whole table to both insert and delete.
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_source_deleted`)
WHEN NOT MATCHED BY SOURCE AND (stored.`dt` BETWEEN DATE '2026-10-08' AND DATE '2026-10-09') AND TRUE THEN DELETE;
