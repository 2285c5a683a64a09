-- Keeps the best row of each version of a key.
MERGE {{.Table}} AS stored
USING (
  WITH {{.Batch}}
  SELECT * FROM _source_rows
  WHERE _source_passes{{if .OnlyDeletes}} AND _source_deleted{{end}}{{with .Incoming}} AND {{.On ""}}{{end}}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY {{.Identity.Groups}} ORDER BY {{.Rank}}) = 1
) AS incoming
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}{{.Join}}
  AND {{.Version.Same "stored." "incoming."}}
WHEN MATCHED AND {{with .Changed}}{{.On "stored."}} AND {{end}}CASE -- The first difference decides, and NULL is lowest.
    {{- range .Rank}}
    WHEN {{.Of "incoming."}} IS DISTINCT FROM {{.Of "stored."}}
      THEN {{.Of "incoming."}} > {{.Of "stored."}} OR {{.Of "stored."}} IS NULL
    {{- end}}
    ELSE {{if .OnlyDeletes}}FALSE{{else}}stored._source_deleted AND incoming._source_deleted -- Without a history, only its key and rank were kept.{{end}}
  END THEN UPDATE SET
  {{.Columns.Assigned}}
WHEN NOT MATCHED THEN
  INSERT ({{.Columns}})
  VALUES ({{.Columns.Of "incoming."}})
