SELECT {{if .Day.IsValid}}DATE '{{.Day}}' AS extract_date, {{end}}* FROM {{.Table}}
