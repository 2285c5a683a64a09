{{- /* The CTEs that say which keys a statement is about. They end in _source_keys. */ -}}
{{- with .Batch}}{{.}},
  {{end}}_source_keys AS (
  {{- if .Since}}
    -- What happens to other keys bears on those that a row was moved to, or that a truncate has removed.
    SELECT {{.Key}}, LOGICAL_OR({{.OfFiles}}) AS _source_addable FROM {{.From}}
    WHERE {{.OfFiles}} OR _source_operation IN ('move', 'truncated') AND _source_position >= {{text .Since}}
    GROUP BY {{.Key}}
  {{- else}}
    SELECT DISTINCT {{.Key}} FROM {{.From}}
    {{- if .OfFiles}}
    WHERE {{with .Touched}}{{.On ""}}
      AND {{end}}{{.OfFiles}}
    {{- end}}
  {{- end}}
  )
