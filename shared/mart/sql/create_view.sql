CREATE {{if .Replace}}OR REPLACE {{end}}VIEW {{.Table}}
{{template "options" .}} AS
{{.Query}}
