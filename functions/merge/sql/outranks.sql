CASE -- The first difference decides, and NULL is lowest.
  {{- range .Rank.Texts}}
  WHEN {{range .Above}}incoming.{{.}} IS NOT DISTINCT FROM stored.{{.}} AND {{end}}{{template "digits.sql" (print "incoming." .Column)}}
    != {{template "digits.sql" (print "stored." .Column)}}
    AND {{template "form.sql" (print "incoming." .Column)}}
    = {{template "form.sql" (print "stored." .Column)}}
    THEN ERROR({{text .Fault}})
  {{- end}}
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
