SELECT {{with .Shown}}{{list .}}{{else}}*{{end}}
FROM {{.Table}} AS _checked
WHERE {{range $i, $c := .Columns}}{{if $i}} OR {{end}}_checked.{{$c}} IS NULL{{end}}
