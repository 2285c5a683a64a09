{{- /* More columns for a PARTITION BY, which takes no FLOAT64. */ -}}
{{range .}}, {{if .HasNaN}}CAST({{.}} + 0 AS STRING){{else}}{{.}}{{end}}{{end}}
{{- "" -}}
