-- The rows in which a table differs from what the landed files give.
WITH _source_versions AS (
  {{- range $i, $t := .Stored}}{{if $i}}
  UNION ALL{{end}}
  SELECT {{.Columns}}, '{{.Side}}' AS _source_side,
    checked._source_file IS NOT NULL{{if $.ChecksUnattributed}} OR stored._source_file IS NULL{{end}} AS _source_checked
  FROM {{.Table}} AS stored
  LEFT JOIN {{$.Checked}} AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE {{with $.Touched}}{{.On "stored."}}{{else}}TRUE{{end}}
  {{- if .OnlyDeletes}} AND stored._source_deleted{{end}}
  {{- if $.SkipsUnattributed}} AND stored._source_file IS NOT NULL{{end}}
  {{- end}}
  UNION ALL
  SELECT {{.Columns}}, 'files', TRUE FROM {{.Trial}}
),
_source_compared AS (
  SELECT *,
    {{- if .NeedsAllVersions}}
    -- An interval, and a value that is inherited, depend on all the versions of their key.
    MIN(_source_checked{{with .Linked}} AND (({{.}}) IS NOT TRUE OR _source_all_checked){{end}}) OVER (PARTITION BY {{.Key}}) AS _source_decided,
    {{- else}}
    -- A stored version that wins, from a file that was not read, leaves nothing to compare.
    FIRST_VALUE(_source_checked) OVER (_source_same ORDER BY {{.Rank}}, _source_checked DESC) AS _source_decided,
    {{- end}}
    COUNTIF(_source_side = 'stored') OVER _source_same AS _source_stored,
    COUNTIF(_source_side = 'files') OVER _source_same AS _source_given,
    COUNT(DISTINCT IF(_source_side = 'beside', NULL, {{.Columns.Content ""}})) OVER _source_same AS _source_contents,
    ROW_NUMBER() OVER (PARTITION BY {{.Identity.Groups}}, _source_side ORDER BY {{.Rank}}) AS _source_copy
  FROM _source_versions{{if .Linked}}, (SELECT MIN(_source_checked) AS _source_all_checked FROM _source_versions){{end}}
  WINDOW _source_same AS (PARTITION BY {{.Identity.Groups}})
),
_source_judged AS (
  SELECT
    CASE
      WHEN NOT _source_decided OR _source_side = 'beside' THEN NULL
      WHEN _source_side = 'stored' AND (_source_given = 0 OR _source_copy > 1) THEN 'extra'
      WHEN _source_stored = 0 THEN 'missing'
      WHEN _source_contents > 1 THEN IF(_source_side = 'stored', 'different', 'expected')
    END AS _source_difference,
    {{.Columns}}
  FROM _source_compared
)
SELECT * FROM _source_judged WHERE _source_difference IS NOT NULL
