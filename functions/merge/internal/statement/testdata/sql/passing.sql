-- For a where:
-- Lists the rows that `where` lets in, with the hash of their key. It reads the batch's copies, and not the lake.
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
  )
SELECT _source_file AS file, _source_generation AS generation, _source_line AS line,
  TO_BASE64(SUBSTR(SHA256(CONCAT(_source_secret, "id", "\x1f", IFNULL(CAST(stored.`id` AS STRING), "\x1e"))), 1, 12)) AS key
FROM _source_rows AS stored
WHERE _source_passes;
