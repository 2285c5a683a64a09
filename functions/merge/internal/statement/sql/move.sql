-- Gives each row that was moved to another key, for the columns that it leaves out, the values that its old key last had.
MERGE {{.Table}} AS stored
USING (
  WITH _source_moves AS (
    SELECT *, SPLIT(_source_stated) AS _source_own FROM {{.Table}}
    WHERE _source_operation = 'move' AND _source_stated IS NOT NULL AND _source_position >= {{text .Since}}
  ),
  _source_left AS (
    SELECT {{.Key}}, _source_position FROM {{.Table}}
    WHERE _source_operation IN ('delete', 'move') AND _source_position IN (SELECT _source_position FROM _source_moves)
    -- Where a computed key has stayed the same, the moved row has taken the place of the delete.
    QUALIFY ROW_NUMBER() OVER (PARTITION BY _source_position{{with .Database}}, {{.}}{{end}} ORDER BY _source_operation) = 1
  ),
  _source_before AS (
    SELECT stored.*, incoming._source_position AS _source_moved_at
    FROM {{.Table}} AS stored
    JOIN _source_left AS incoming ON {{.Join}}
    WHERE IFNULL(stored._source_position, '0') < incoming._source_position
    QUALIFY ROW_NUMBER() OVER (PARTITION BY incoming._source_position{{with .Database}}, {{.Of "incoming."}}{{end}} ORDER BY {{.Rank.Of "stored."}}) = 1
  )
  SELECT {{.Identity.Of "moved."}},
  {{- range .Inheritable}}
    IF({{text .Listed}} IN UNNEST(_source_own), moved.{{.}}, {{.OrEmpty (print "earlier." .)}}) AS {{.}},
  {{- end}}
    NULLIF(ARRAY_TO_STRING([CAST(NULL AS STRING)
    {{- range .Inheritable}}{{if .IsExpected}},
      IF({{text .Listed}} IN UNNEST(_source_own) OR NOT earlier._source_deleted AND {{text .Listed}} NOT IN UNNEST(SPLIT(earlier._source_unstated)), NULL, {{text .Listed}})
    {{- end}}{{end}}], ','), '') AS _source_unstated
  FROM _source_moves AS moved
  LEFT JOIN _source_before AS earlier ON earlier._source_moved_at = moved._source_position
  {{- with .Database}}
    AND {{.Same "earlier." "moved."}}
  {{- end}}
) AS incoming
ON {{.Join}}
  AND stored._source_position = incoming._source_position
WHEN MATCHED AND {{with .Changed}}{{.On "stored."}} AND {{end}}{{.Written.Content "stored."}} != {{.Written.Content "incoming."}} THEN UPDATE SET
  {{.Written.Assigned}}
