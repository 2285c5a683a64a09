-- Lists the rows that `where` lets in, with the hash of their key. It reads the batch's copies, and not the lake.
WITH {{.Batch}}
SELECT _source_file AS file, _source_generation AS generation, _source_line AS line,
  {{or .Key "CAST(NULL AS STRING)"}} AS key
FROM _source_rows AS stored
WHERE _source_passes
