-- Works out the intervals of some keys anew, from all their changes.
MERGE {{.Table}} AS stored
USING (
  WITH {{with .Keys}}{{.}},
  {{end}}_source_changes AS (
    SELECT stored.*,
    {{- if .IsLogged}}
      -- A snapshot's row has the time of its scan, which may be after the next change.
      MIN(stored.{{.Time}}) OVER (PARTITION BY {{.Key.Of "stored."}} ORDER BY stored._source_position DESC) AS _source_time
    {{- else}} stored.{{.Time}} AS _source_time
    {{- end}}
    FROM {{.Changes}} AS stored
    {{- if .Keys}}
    JOIN _source_keys AS incoming ON {{.Join}}
    {{- end}}
    WHERE {{with .Touched}}{{.On "stored."}}{{else}}TRUE{{end}}
    {{- with .Parts}}
    QUALIFY ROW_NUMBER() OVER (PARTITION BY {{($.Identity.Of "stored.").Groups}} ORDER BY {{.Of "stored."}}) = 1
    {{- end}}
  ),
  _source_boundaries AS (
    SELECT * FROM _source_changes
    {{- if .Track}}
    WHERE TRUE
    QUALIFY {{template "tracked" .}} IS DISTINCT FROM
      LAG({{template "tracked" .}}) OVER (PARTITION BY {{.Key}} ORDER BY {{.Version}})
    {{- end}}
  ),
  _source_intervals AS (
    SELECT {{.Rows}},
      _source_time AS _valid_from,
      LEAD(_source_time) OVER (PARTITION BY {{.Key}} ORDER BY {{.Version}}) AS _valid_to,
      NOT _source_deleted AS _source_stays
    FROM _source_boundaries
    UNION ALL -- A stored interval goes unless it is among those above.
    SELECT {{(.Columns.Of "stored.").Only .Identity}}, FALSE FROM {{.Table}} AS stored
    {{- if .Keys}}
    JOIN _source_keys AS incoming ON {{.Join}}
    {{- end}}
    WHERE {{with .Touched}}{{.On "stored."}}{{else}}TRUE{{end}}
  )
  SELECT * FROM _source_intervals
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY {{.Identity.Groups}} ORDER BY _source_stays DESC) = 1
) AS incoming
ON {{with .Touched}}{{.On "stored."}}
  AND {{end}}{{.Join}}
  AND {{.Version.Same "stored." "incoming."}}
WHEN MATCHED AND NOT incoming._source_stays{{with .Changed}} AND {{.On "stored."}}{{end}} THEN DELETE
WHEN MATCHED AND incoming._source_stays{{with .Changed}} AND {{.On "stored."}}{{end}} THEN UPDATE SET
  {{.Columns.Assigned}}
WHEN NOT MATCHED AND incoming._source_stays{{with .Changed}} AND {{.On "incoming."}}{{end}} THEN
  INSERT ({{.Columns}})
  VALUES ({{.Columns.Of "incoming."}})

{{- define "tracked"}}IF(_source_deleted, '', {{.Track.Content ""}}){{end}}
