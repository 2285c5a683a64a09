{{- /* The number of the first check that rejects a row, from 1. It is 0 if none does, and NULL in a row that is not checked. */ -}}
CASE
      {{- with .Source.DeleteWhen}}
        WHEN (
          {{.}}
        ) IS TRUE THEN NULL
      {{- end}}
        WHEN (
          {{or .Source.Where "TRUE"}}
        ) IS NOT TRUE THEN NULL
      {{- range .Checks}}
        WHEN {{with .Needs}}{{.}} AND ({{end}}{{if .Condition}}(
          {{.Condition}}
        ) IS FALSE
        {{- else if .AcceptedValues}}CAST({{index .Read 0}} AS STRING) NOT IN ({{range $i, $v := .AcceptedValues.Values}}{{if $i}}, {{end}}{{text $v}}{{end}})
        {{- else}}{{range $i, $c := .Read}}{{if $i}} OR {{end}}{{$c}} IS NULL{{end}}
        {{- end}}{{if .Needs}}){{end}} THEN {{.Number}}
      {{- end}}
        ELSE 0
      END
