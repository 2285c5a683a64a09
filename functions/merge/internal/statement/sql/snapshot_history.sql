-- Works out the intervals from the snapshots in the table of changes. One lasts while a key has the same values in each of them.
MERGE {{.Table}} AS stored
USING (
  WITH _source_changes AS (
    SELECT *, {{.Track.Content ""}} AS _source_content FROM {{.Changes}}
    WHERE dt >= {{.Since}}
  ),
  _source_days AS (
    SELECT dt, LAG(dt) OVER (ORDER BY dt) AS _source_previous, LEAD(dt) OVER (ORDER BY dt) AS _source_next
    FROM (
      SELECT dt FROM _source_changes
      UNION DISTINCT -- A snapshot may have no rows.
      SELECT CAST(day AS DATE) FROM UNNEST(@days) AS day
    )
  ),
  _source_runs AS (
    SELECT *,
      (LAG(dt) OVER _source_key = _source_previous AND LAG(_source_content) OVER _source_key = _source_content) IS NOT TRUE AS _source_starts,
      (LEAD(dt) OVER _source_key = _source_next AND LEAD(_source_content) OVER _source_key = _source_content) IS NOT TRUE AS _source_ends
    FROM _source_changes JOIN _source_days USING (dt)
    WINDOW _source_key AS (PARTITION BY {{.Key}} ORDER BY dt)
  )
  SELECT {{.Rows}}, dt AS _valid_from,
    IF(_source_ends, _source_next, LEAD(_source_next) OVER (PARTITION BY {{.Key}} ORDER BY dt)) AS _valid_to
  FROM _source_runs
  WHERE _source_starts OR _source_ends
  QUALIFY _source_starts
) AS incoming
ON {{.Key.Content "stored."}} = {{.Key.Content "incoming."}} -- An outer join needs a plain equality, and a key may have a NULL.
{{- if .GoesOn}}
  -- The history is right up to the first of these days, so what starts on that day is the rest of a stored interval.
  AND IF(incoming.dt = {{.Since}}, stored._valid_from <= incoming.dt AND (stored._valid_to > incoming.dt) IS NOT FALSE, stored._valid_from = incoming.dt)
WHEN MATCHED AND incoming.dt = {{.Since}} AND stored._valid_to IS DISTINCT FROM incoming._valid_to THEN UPDATE SET _valid_to = incoming._valid_to
{{- else}}
  AND stored._valid_from = incoming.dt
{{- end}}
WHEN MATCHED AND incoming.dt > {{.Since}} AND {{.Columns.Content "stored."}} != {{.Columns.Content "incoming."}} THEN UPDATE SET
  {{.Columns.Assigned}}
WHEN NOT MATCHED THEN
  INSERT ({{.Columns}})
  VALUES ({{.Columns.Of "incoming."}})
WHEN NOT MATCHED BY SOURCE AND stored._valid_from > {{.Since}} THEN DELETE
