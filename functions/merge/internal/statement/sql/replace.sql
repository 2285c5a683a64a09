-- Puts the rows of a delivery in place of those of another, in one step.
MERGE {{.Table}} AS stored
USING (
  SELECT * FROM (
    {{.Rows}}
  ){{with .Incoming}} WHERE {{.On ""}}{{end}}
) AS incoming
ON FALSE -- With any other condition, BigQuery would join the whole table to both insert and delete.
WHEN NOT MATCHED THEN
  INSERT ({{.Rows.Columns}})
  VALUES ({{.Rows.Columns.Of "incoming."}})
WHEN NOT MATCHED BY SOURCE AND {{with .Touched}}{{.On "stored."}} AND {{end}}{{.Replaced.On "stored."}} THEN DELETE
