-- Counts the rows and values that a hold goes by. It reads the batch's copies, and not the lake.
WITH _source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at, CAST(@days[OFFSET(i)] AS DATE) AS dt
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file, `a`, `b`, `c`, `_n`),
      `a` AS `id`,
      `b` AS `day`,
      `c` AS `v`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_rows AS (
    SELECT *, FALSE AS _source_deleted, (
      v IS NOT NULL
    ) IS TRUE AS _source_passes
    FROM _source_typed
  )
SELECT _source_file AS file, _source_generation AS generation,
  COUNTIF(_source_passes) AS passing, COUNTIF(_source_live) AS live,
  ARRAY<INT64>[
    COUNTIF(_source_live AND incoming.`id` IS NOT NULL),
    COUNTIF(_source_live AND incoming.`day` IS NOT NULL),
    COUNTIF(_source_live AND incoming.`v` IS NOT NULL)
  ] AS filled
FROM (SELECT *, _source_passes AND NOT _source_deleted AS _source_live FROM _source_rows) AS incoming
GROUP BY 1, 2;

MERGE `sandbox.lake.s` AS stored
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
      `c` AS `v`,
      `_n` AS `_source_line`,
      IFNULL(_source_file, ERROR("the batch does not list this copy")) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  _source_rows AS (
    SELECT *, FALSE AS _source_deleted, (
      v IS NOT NULL
    ) IS TRUE AS _source_passes
    FROM _source_typed
  ),
  _source_versions AS (
    SELECT `id`, `day`, `v`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, _source_deleted FROM _source_rows
    WHERE _source_passes
  )
  SELECT * FROM _source_versions
  WHERE TRUE
  QUALIFY IF(COUNT(DISTINCT IF(REGEXP_CONTAINS(`v`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`v`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`v`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')))
      OVER (PARTITION BY `id`, `day`, REGEXP_REPLACE(IF(REGEXP_CONTAINS(`v`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`v`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(`v`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')) > 1,
      ERROR("order_by v is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`v`, '/')[0], 20, '0') || LPAD(SPLIT(`v`, '/')[1], 20, '0')"), TRUE)
    AND ROW_NUMBER() OVER (PARTITION BY `id`, `day` ORDER BY `v` DESC, `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) = 1
) AS incoming
ON (stored.`day` BETWEEN DATE '2026-03-03' AND DATE '2026-03-03'
    OR stored.`day` BETWEEN DATE '2026-10-08' AND DATE '2026-10-09'
    OR stored.`day` IS NULL)
  AND (stored.`id` = incoming.`id` OR (stored.`id` IS NULL AND incoming.`id` IS NULL))
  AND (stored.`day` = incoming.`day` OR (stored.`day` IS NULL AND incoming.`day` IS NULL))
WHEN MATCHED AND CASE -- The first difference decides, and NULL is lowest.
    WHEN IF(REGEXP_CONTAINS(incoming.`v`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(incoming.`v`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(incoming.`v`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
      != IF(REGEXP_CONTAINS(stored.`v`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(stored.`v`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(stored.`v`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
      AND REGEXP_REPLACE(IF(REGEXP_CONTAINS(incoming.`v`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(incoming.`v`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(incoming.`v`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')
      = REGEXP_REPLACE(IF(REGEXP_CONTAINS(stored.`v`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(stored.`v`, r'[[:xdigit:]]', '0'),
        REGEXP_REPLACE(REGEXP_REPLACE(stored.`v`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')
      THEN ERROR("order_by v is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`v`, '/')[0], 20, '0') || LPAD(SPLIT(`v`, '/')[1], 20, '0')")
    WHEN incoming.`v` IS DISTINCT FROM stored.`v`
      THEN incoming.`v` > stored.`v` OR stored.`v` IS NULL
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
  `v` = incoming.`v`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `v`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`v`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`);

MERGE `sandbox.lake.s_error_records` AS stored
USING (SELECT * FROM _source_batch WHERE file_id IN UNNEST(@files)) AS incoming
ON (stored.`timestamp` BETWEEN TIMESTAMP '2026-10-11 00:00:00+00' AND TIMESTAMP '2026-10-11 23:59:59.999999+00')
  AND stored.id = incoming.id
WHEN MATCHED THEN UPDATE SET
  errorMessage = incoming.errorMessage,
  resolved_at = IF(incoming.file_id IN UNNEST(@closed), COALESCE(stored.resolved_at, TIMESTAMP '2026-10-11 06:00:00+00'), NULL)
WHEN NOT MATCHED THEN
  INSERT (timestamp, payloadString, payloadBytes, errorMessage, id, file, generation, line, file_id, header, resolved_at)
  VALUES (
    incoming.timestamp, incoming.payloadString, incoming.payloadBytes, incoming.errorMessage, incoming.id,
    incoming.file, incoming.generation, incoming.line, incoming.file_id, incoming.header,
    IF(incoming.file_id IN UNNEST(@closed), TIMESTAMP '2026-10-11 06:00:00+00', NULL)
  );
