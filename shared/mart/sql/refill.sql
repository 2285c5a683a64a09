TRUNCATE TABLE {{.Table}};

INSERT INTO {{.Table}} ({{list .Columns}})
{{.Query}}
