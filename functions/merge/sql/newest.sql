QUALIFY {{range .Rank.Texts -}}
IF(COUNT(DISTINCT {{template "digits.sql" .Column}})
    OVER (PARTITION BY {{list $.Key}}{{template "groups.sql" .Above}}, {{template "form.sql" .Column}}) > 1,
    ERROR({{text .Fault}}), TRUE)
  AND {{end}}ROW_NUMBER() OVER (
    PARTITION BY {{list .Key}}{{template "groups.sql" .Version}}
    ORDER BY {{range $i, $c := .Rank}}{{if $i}}, {{end}}{{$c}} DESC{{end}}
  ) = 1
{{- "" -}}
