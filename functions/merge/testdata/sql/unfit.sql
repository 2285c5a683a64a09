-- Finds the rows that must be rejected, where the screen could not tell. It reads the batch's copies, and not the lake.
SELECT * FROM (
  SELECT _source_file AS file, _source_generation AS generation, _source_line AS line,
    CASE
      WHEN _source_excuse = 'deleted' AND NOT _source_deleted THEN 'doubt'
      WHEN NOT _source_deleted AND `score` IS NULL THEN "required score"
      WHEN IFNULL((
    id > 0
  ), _source_deleted) IS NOT TRUE THEN NULL
      WHEN _source_excuse = 'filtered' THEN 'doubt'
      ELSE CASE
        WHEN `id` IS NULL THEN "null id"
        WHEN `name` != TRIM(`name`) THEN "padded name"
        WHEN LENGTH(`name`) = 0 THEN "empty name"
      END
    END AS fault
  FROM (
    SELECT *, (
      op = 'd'
    ) IS TRUE AS _source_deleted
    FROM (
    SELECT * EXCEPT (_source_copy, _source_file),
      IFNULL(_source_file, ERROR('the batch does not list this copy')) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN (
      SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
        CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at
      FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
    ) USING (_source_copy)
  )
  )
)
WHERE fault IS NOT NULL
LIMIT 10
