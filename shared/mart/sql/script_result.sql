CREATE TEMP TABLE _freshet_result {{with .Columns}}{{.}} {{end}}AS
{{.Query}}
