CREATE OR REPLACE TABLE {{.Table}} {{with .Clauses}}{{.}} {{end}}AS
SELECT * FROM _freshet_result
