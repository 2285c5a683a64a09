-- Gives each key a delete of its own at every truncate that has removed it. No other statement then needs to know of truncates.
MERGE {{.Table}} AS stored
USING (
  WITH _source_truncates AS (
    SELECT *, LAG(_source_position, 1, '') OVER ({{with .Database}}PARTITION BY {{.}} {{end}}ORDER BY _source_position) AS _source_after
    FROM {{.Table}}
    WHERE _source_operation = 'truncate'
  ),
  _source_versions AS (
    SELECT {{.OfKey}}, _source_deleted,
      IFNULL(_source_position, '0') AS _source_from, -- An adopted row comes before every change.
      LEAD(_source_position) OVER (PARTITION BY {{.Key}} ORDER BY _source_position) AS _source_until
    FROM {{.Table}}
    WHERE _source_operation IS DISTINCT FROM 'truncated'
  )
  SELECT {{.OfKey.Of "version."}}, {{.OfTruncate.Of "cut."}}, 'truncated' AS _source_operation, TRUE AS _source_deleted
  FROM _source_versions AS version
  JOIN _source_truncates AS cut ON version._source_from > cut._source_after AND version._source_from < cut._source_position
  {{- with .Database}}
    AND {{.Same "version." "cut."}}
  {{- end}}
  WHERE NOT version._source_deleted AND (version._source_until IS NULL OR version._source_until > cut._source_position)
) AS incoming
ON {{.Key.Match "stored." "incoming."}}
  AND stored._source_position = incoming._source_position
WHEN MATCHED AND {{with .Changed}}{{.On "stored."}} AND {{end}}{{.OfTruncate.Content "stored."}} != {{.OfTruncate.Content "incoming."}} THEN UPDATE SET
  {{.OfTruncate.Assigned}}
WHEN NOT MATCHED{{with .Changed}} AND {{.On "incoming."}}{{end}} THEN
  INSERT ({{.OfKey}}, {{.OfTruncate}}, _source_operation, _source_deleted)
  VALUES ({{.OfKey.Of "incoming."}}, {{.OfTruncate.Of "incoming."}}, incoming._source_operation, incoming._source_deleted)
WHEN NOT MATCHED BY SOURCE AND stored._source_operation = 'truncated'{{with .Changed}} AND {{.On "stored."}}{{end}} THEN DELETE
