-- Gives some keys their newest version, from the table of changes.
MERGE {{.Table}} AS stored
USING (
  WITH {{.Keys}},
  _source_changes AS (
    SELECT stored.*, {{if .Keys.Since}}incoming._source_addable{{else}}TRUE{{end}} AS _source_addable
    FROM {{.Changes}} AS stored
    JOIN _source_keys AS incoming ON {{.Join}}
    WHERE {{with .Touched}}{{.On "stored."}}{{else}}TRUE{{end}}
  )
  SELECT * FROM _source_changes
  WHERE TRUE
  QUALIFY {{template "guard rows" .}}ROW_NUMBER() OVER (PARTITION BY {{.Key}} ORDER BY {{.Rank}}) = 1
) AS incoming
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}{{.Join}}
WHEN MATCHED AND incoming._source_deleted{{with .Changed}} AND {{.On "stored."}}{{end}} THEN DELETE
WHEN MATCHED AND NOT incoming._source_deleted{{with .Changed}} AND {{.On "stored."}}{{end}}
  AND {{.Columns.Content "stored."}} != {{.Columns.Content "incoming."}} THEN UPDATE SET
  {{.Columns.Assigned}}
WHEN NOT MATCHED AND NOT incoming._source_deleted AND incoming._source_addable{{with .Changed}} AND {{.On "incoming."}}{{end}} THEN
  INSERT ({{.Columns}})
  VALUES ({{.Columns.Of "incoming."}})
