{{- /* The CTEs that read a batch's copies. They end in _source_rows, which has each column as the lake table has it. */ -}}
_source_files AS (
    SELECT _source_copy, @names[OFFSET(i)] AS _source_file, CAST(@generations[OFFSET(i)] AS INT64) AS _source_generation,
      CAST(@uploads[OFFSET(i)] AS TIMESTAMP) AS _source_uploaded_at{{if .Dated}}, CAST(@days[OFFSET(i)] AS DATE) AS dt{{end}}
    FROM UNNEST(@copies) AS _source_copy WITH OFFSET AS i
  ),
  _source_typed AS (
    SELECT * EXCEPT (_source_copy, _source_file{{range .Converted}}, {{.From}}{{end}})
    {{- range .Converted}},
      {{template "value" .}} AS {{.Column}}
    {{- end}},
      IFNULL(_source_file, ERROR({{text .Unlisted}})) AS _source_file
    FROM (SELECT *, _FILE_NAME AS _source_copy FROM _source_batch)
    LEFT JOIN _source_files USING (_source_copy)
  ),
  {{- $rows := "_source_typed"}}
  {{- with .Inputs}}
  _source_chosen AS (
    SELECT * FROM (SELECT *, FARM_FINGERPRINT({{.Columns.Content ""}}) AS _source_input FROM _source_typed)
    WHERE _source_input BETWEEN {{.First}} AND {{.Last}}
  ),
  {{- $rows = "_source_chosen"}}
  {{- end}}
  {{- range $i, $c := .Computed}}
  _source_computed_{{$i}} AS (
    SELECT *, {{if .SkipsDeletes}}IF((
      {{$.Source.DeleteWhen}}
    ), NULL, {{template "expr" .}}){{else}}{{template "expr" .}}{{end}} AS {{.Column}}
    FROM {{$rows}}
  ),
  {{- $rows = print "_source_computed_" $i}}
  {{- end}}
  _source_rows AS (
    SELECT *,
    {{- if .DeleteWhen}} (
      {{.DeleteWhen}}
    ) IS TRUE{{else}} FALSE{{end}} AS _source_deleted,
    {{- if and .Where .DeleteWhen}}
    -- A delete row may lack the columns that `where` reads, so only FALSE keeps it out.
    IFNULL((
      {{.Where}}
    ), (
      {{.DeleteWhen}}
    ) IS TRUE)
    {{- else if .Where}} (
      {{.Where}}
    ) IS TRUE{{else}} TRUE{{end}} AS _source_passes
    FROM {{$rows}}
  )

{{- /* A column's expr. The line break ends any comment in it. */}}
{{- define "expr"}}
  {{- with .Needs}}IF({{.}}, {{end}}
  {{- if eq .Mode "REQUIRED"}}IFNULL({{end}}CAST((
      {{.Expr}}
    ) AS {{.FullType}})
  {{- if eq .Mode "REQUIRED"}}, ERROR({{text (print .Name " is REQUIRED, and its expr gives NULL")}})){{end}}
  {{- if .Needs}}, NULL){{end}}
{{- end}}

{{- /* One value of a copy, in the type of its column. */}}
{{- define "value"}}
  {{- if not .NeedsConverting -}}
    {{.From}}
  {{- else if eq .Column.Mode "REPEATED" -}}
    ARRAY(SELECT {{template "value" .Item}} FROM UNNEST({{.From}}) AS {{.Item.From}} WITH OFFSET AS _source_offset ORDER BY _source_offset)
  {{- else if eq .Column.Type "INTERVAL" -}}
    CAST({{.From}} AS INTERVAL)
  {{- else if eq .Column.Type "RANGE" -}}
    IF({{.From}} IS NULL, NULL, RANGE({{.From}}.start, {{.From}}.`end`))
  {{- else -}}
    IF({{.From}} IS NULL, NULL, STRUCT({{range $i, $v := .Members}}{{if $i}}, {{end}}{{template "value" $v}} AS {{$v.Column}}{{end}}))
  {{- end}}
{{- end}}
