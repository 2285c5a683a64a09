MERGE {{.Table}} AS stored
USING {{.Rows}} AS incoming
ON stored.landed_at BETWEEN {{timestamp .First}} AND {{timestamp .Last}}
  AND stored.source = incoming.source AND stored.file = incoming.file AND stored.generation = incoming.generation
-- A marker or a note can outlast the batch that took its file.
WHEN MATCHED AND (incoming.batch IS NOT NULL OR stored.batch IS NULL) THEN UPDATE SET
{{- range $i, $column := .Columns}}{{if $i}},{{end}}
  {{$column}} = incoming.{{$column}}
{{- end}}
WHEN NOT MATCHED THEN
  INSERT ({{range $i, $column := .Columns}}{{if $i}}, {{end}}{{$column}}{{end}})
  VALUES ({{range $i, $column := .Columns}}{{if $i}}, {{end}}incoming.{{$column}}{{end}})
