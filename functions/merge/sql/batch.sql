{{- /* The batch's copies, with each column as the lake table has it. */ -}}
{{- if .Computed -}}
(
    SELECT *, {{if .SkipsDeletes}}IF((
      {{.DeleteWhen}}
    ), NULL, {{template "computed.sql" .Last}}){{else}}{{template "computed.sql" .Last}}{{end}} AS {{.Last}}
    FROM {{template "batch.sql" .BeforeLast}}
  )
{{- else if .Only -}}
(
    SELECT * FROM {{template "numbered_inputs.sql" .}}
    WHERE _source_input BETWEEN {{.Only.First}} AND {{.Only.Last}}
  )
{{- else -}}
(
    SELECT * EXCEPT (_source_copy, _source_file{{range .Converted}}, {{.From}}{{end}})
    {{- range .Converted}},
      {{template "value.sql" .}} AS {{.Column}}
    {{- end}},
      IFNULL(_source_file, ERROR('the batch does not list this copy')) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN ({{template "provenance.sql" .}}) USING (_source_copy)
  )
{{- end -}}
