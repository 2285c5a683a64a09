SELECT {{range .Columns}}_checked.{{.}}, {{end}}COUNT(*) AS occurrences
FROM {{.Table}} AS _checked
GROUP BY {{range $i, $c := .Columns}}{{if $i}}, {{end}}_checked.{{$c}}{{end}}
HAVING COUNT(*) > 1
