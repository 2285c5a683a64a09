MERGE {{.Table}} AS stored
USING (
  WITH {{.Batch}},
  _source_versions AS (
    SELECT {{.Columns}}, _source_deleted FROM _source_rows
    WHERE _source_passes{{with .Incoming}} AND {{.On ""}}{{end}}
    {{- if .Deletes}}
    UNION ALL -- Earlier deletes compete too, so that an older row cannot bring its key back.
    SELECT {{.Columns.Only .Key .Rank.Columns}}, _source_deleted FROM {{.Deletes}}
    WHERE _source_deleted{{with .Touched}} AND {{.On ""}}{{end}}
    {{- end}}
  )
  SELECT * FROM _source_versions
  WHERE TRUE
  QUALIFY {{template "guard rows" .}}ROW_NUMBER() OVER (PARTITION BY {{.Key}} ORDER BY {{.Rank}}) = 1
) AS incoming
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}{{.Join}}
{{- if .Deletes}}
WHEN MATCHED AND incoming._source_deleted AND {{template "wins" .}} THEN DELETE
{{- end}}
WHEN MATCHED AND {{template "wins" .}} THEN UPDATE SET
  {{.Columns.Assigned}}
WHEN NOT MATCHED{{if .Deletes}} AND NOT incoming._source_deleted{{end}} THEN
  INSERT ({{.Columns}})
  VALUES ({{.Columns.Of "incoming."}})

{{- define "wins"}}
  {{- with .Changed}}{{.On "stored."}} AND {{end}}CASE -- The first difference decides, and NULL is lowest.
    {{- template "guard pair" .}}
    {{- range .Rank}}
    {{- if .HasNaN}}
    WHEN IS_NAN({{.Of "stored."}}) AND NOT IS_NAN({{.Of "incoming."}}) THEN TRUE
    {{- end}}
    WHEN {{.Of "incoming."}} IS DISTINCT FROM {{.Of "stored."}}
      THEN {{.Of "incoming."}} > {{.Of "stored."}} OR {{.Of "stored."}} IS NULL
    {{- end}}
    ELSE FALSE
  END
{{- end}}
