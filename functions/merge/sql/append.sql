MERGE {{.Table}} AS stored
USING (
  {{template "incoming.sql" .}}
) AS incoming
{{- if .Overlaps}}
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}stored._source_file = incoming._source_file
  AND stored._source_generation = incoming._source_generation
  AND stored._source_line = incoming._source_line
{{- else}}
ON FALSE -- The table holds no row of these files, so none of it is read.
{{- end}}
{{template "insert.sql" .}}
{{- if .Replaces}}
WHEN NOT MATCHED BY SOURCE
  {{- with .Touched}}
  AND {{.On "stored."}}
  {{- end}}
  AND stored._source_file IN UNNEST(@replaced)
  THEN DELETE
{{- end}}
