DELETE FROM {{.Table}} AS stored
WHERE {{template "erased" .}}
