-- A DELETE of whole partitions is free, where a MERGE would be billed for their rows.
DELETE FROM {{.Table}} WHERE {{.Days.On ""}};

INSERT INTO {{.Table}} ({{list .Columns}})
SELECT
  {{- range $i, $c := .Columns}}{{if $i}},{{end}}
  {{if eq $c.Name $.Days.Column.Name -}}
  IF({{$.Days.On "incoming."}}, incoming.{{$c}},
    ERROR('the query returns a row for a day that has not changed. In a partitioned mart, a row must stay on the day (in UTC) of the rows that it is made from; otherwise use kind: table'))
  {{- else}}incoming.{{$c}}{{end}}
  {{- end}}
FROM (
{{.Query}}
) AS incoming
