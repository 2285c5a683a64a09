-- Lists the rows that `where` lets in. It reads the batch's copies, and not the lake.
WITH {{.Batch}}
SELECT _source_file AS file, _source_generation AS generation, _source_line AS line
FROM _source_rows
WHERE _source_passes
