-- It covers whole partitions, which BigQuery deletes without reading them.
DELETE FROM {{.Table}}
WHERE {{.Column}} < {{.Column.Type}} '{{.First}}'
