{{- /* What is wrong with a row's computed key, or NULL. */ -}}
{{- if .IsZero -}}
NULL
{{- else -}}
CASE
      {{- range .NotNull}}
        WHEN {{.}} IS NULL THEN {{text (print "null " .Name)}}
      {{- end}}
      {{- range .NotPadded}}
        WHEN {{.}} != TRIM({{.}}) THEN {{text (print "padded " .Name)}}
      {{- end}}
      {{- with .Emptiable}}
        WHEN {{range $i, $c := .}}{{if $i}} AND {{end}}LENGTH({{$c}}) = 0{{end}} THEN {{text (print "empty " (index . 0).Name)}}
      {{- end}}
      END
{{- end -}}
