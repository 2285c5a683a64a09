CASE -- The first difference decides, and NULL is lowest.
  {{- range .Rank}}
  {{- if .HasNaN}}
  WHEN IS_NAN(stored.{{.}}) AND NOT IS_NAN(incoming.{{.}}) THEN TRUE
  {{- end}}
  WHEN incoming.{{.}} IS DISTINCT FROM stored.{{.}}
    THEN incoming.{{.}} > stored.{{.}} OR stored.{{.}} IS NULL
  {{- end}}
  ELSE FALSE
END
{{- "" -}}
