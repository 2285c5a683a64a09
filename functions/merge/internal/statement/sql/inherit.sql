-- Gives each version of some keys, for the columns that it leaves out, the values of the last version that has them.
MERGE {{.Table}} AS stored
USING (
  WITH {{.Keys}},
  _source_changes AS (
    SELECT stored.*, SPLIT(_source_stated) AS _source_own,
      -- Nothing is inherited across a delete. A row that was moved here has inherited from its old key.
      _source_deleted OR _source_stated IS NULL{{if .HasMoves}} OR _source_operation = 'move'{{end}} AS _source_whole,
      {{if .HasMoves}}IF(_source_operation = 'move', SPLIT(_source_unstated), []){{else}}ARRAY<STRING>[]{{end}} AS _source_unknown
    FROM {{.Table}} AS stored
    JOIN _source_keys AS incoming ON {{.Join}}
    WHERE {{with .Touched}}{{.On "stored."}}{{else}}TRUE{{end}}
  ),
  _source_inherited AS (
    SELECT {{.Identity}}, _source_whole
    {{- range $i, $c := .Inheritable}},
      LAST_VALUE(IF(_source_whole OR {{text .Listed}} IN UNNEST(_source_own),
        STRUCT(IF(_source_deleted, NULL, {{.}}) AS value, NOT _source_deleted AND {{text .Listed}} NOT IN UNNEST(_source_unknown) AS known), NULL)
        IGNORE NULLS) OVER _source_earlier AS _source_{{$i}}
    {{- end}}
    FROM _source_changes
    WINDOW _source_earlier AS (PARTITION BY {{.Key}} ORDER BY {{.Rank.Rising}} ROWS UNBOUNDED PRECEDING)
  )
  SELECT {{.Identity}},
  {{- range $i, $c := .Inheritable}}
    {{.OrEmpty (print "_source_" $i ".value")}} AS {{.}},
  {{- end}}
    NULLIF(ARRAY_TO_STRING([CAST(NULL AS STRING)
    {{- range $i, $c := .Inheritable}}{{if .IsExpected}}, IF(_source_{{$i}}.known, NULL, {{text .Listed}}){{end}}{{end}}], ','), '') AS _source_unstated
  FROM _source_inherited
  WHERE NOT _source_whole
) AS incoming
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}{{.Join}}
  AND {{.Version.Same "stored." "incoming."}}
WHEN MATCHED AND {{with .Changed}}{{.On "stored."}} AND {{end}}{{.Written.Content "stored."}} != {{.Written.Content "incoming."}} THEN UPDATE SET
  {{.Written.Assigned}}
