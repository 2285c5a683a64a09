DELETE FROM {{.Table}}
WHERE {{with .Touched}}{{.On ""}}
  AND {{end}}_source_file IN UNNEST(@replaced)
