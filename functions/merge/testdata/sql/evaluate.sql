-- Computes every expr on every row, and finds the days that each file has. It reads the batch's copies, and not the lake.
SELECT
  _source_file AS file,
  _source_generation AS generation,
  CAST(`on` AS DATE) AS day,
  MAX(CAST(NULL AS TIMESTAMP)) AS latest,
  COUNT(NULL) AS keyless,
  SUM(LENGTH(TO_JSON_STRING(STRUCT(`half`, `on`)))) AS size
FROM (
    SELECT *, IFNULL(CAST((
      day + half
    ) AS DATE), ERROR("on is REQUIRED, and its expr gives NULL")) AS `on`
    FROM (
    SELECT *, CAST((
      DIV(id, 2)
    ) AS INT64) AS `half`
    FROM (
    SELECT * FROM (
      SELECT *, DENSE_RANK() OVER (ORDER BY FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(`id`)))) AS _source_input
      FROM (
    SELECT * EXCEPT (_source_copy, _source_file, `_source_ddf1cb68aa8ddf0a`),
      `_source_ddf1cb68aa8ddf0a` AS `金額`,
      IFNULL(_source_file, ERROR('the batch does not list this copy')) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN (
      SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
        CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at
      FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
    ) USING (_source_copy)
  )
    )
    WHERE _source_input BETWEEN 3 AND 4
  )
  )
  )
GROUP BY 1, 2, 3
