-- Finds the rows that must be rejected, where the screen could not tell. It reads the batch's copies, and not the lake.
SELECT * FROM (
  SELECT _source_file AS file, _source_generation AS generation, _source_line AS line,
    CASE
    {{- if .DeleteWhen}}
      WHEN _source_excuse = 'deleted' AND NOT _source_deleted THEN 'doubt'
    {{- end}}
    {{- range .Required}}
      WHEN NOT _source_deleted AND {{.}} IS NULL THEN {{text (print "required " .Name)}}
    {{- end}}
      WHEN {{template "passes.sql" .}} IS NOT TRUE THEN NULL
      WHEN _source_excuse = 'filtered' THEN 'doubt'
      ELSE {{template "key_fault.sql" .ComputedKey}}
    END AS fault
  FROM {{template "flagged.sql" .}}
)
WHERE fault IS NOT NULL
LIMIT {{.Limit}}
