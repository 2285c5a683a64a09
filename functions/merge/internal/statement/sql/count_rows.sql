-- Counts the rows and values that a hold goes by. It reads the batch's copies, and not the lake.
WITH {{.Batch}}
SELECT _source_file AS file, _source_generation AS generation,
  COUNTIF(_source_passes) AS passing, COUNTIF(_source_live) AS live,
  ARRAY<INT64>[{{range $i, $value := .Values}}{{if $i}},{{end}}
    COUNTIF(_source_live AND {{$value}}){{end}}
  ] AS filled
FROM (SELECT *, _source_passes AND NOT _source_deleted AS _source_live FROM _source_rows) AS incoming
GROUP BY 1, 2
