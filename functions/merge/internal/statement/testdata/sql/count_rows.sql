-- For a source with deletes:
-- Counts the rows and values that a hold goes by. It reads the batch's copies, and not the lake.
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
SELECT _source_file AS file, _source_generation AS generation,
  COUNTIF(_source_passes) AS passing, COUNTIF(_source_live) AS live,
  ARRAY<INT64>[
    COUNTIF(_source_live AND incoming.`code` IS NOT NULL),
    COUNTIF(_source_live AND incoming.`units` IS NOT NULL)
  ] AS filled
FROM (SELECT *, _source_passes AND NOT _source_deleted AS _source_live FROM _source_rows) AS incoming
GROUP BY 1, 2;
