MERGE {{.Table}} AS stored
USING _freshet_result AS incoming
ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.extract_date = DATE '{{.Day}}' THEN DELETE
WHEN NOT MATCHED THEN INSERT (extract_date, {{list .Columns}})
  VALUES (DATE '{{.Day}}'{{range .Columns}}, incoming.{{.}}{{end}})
