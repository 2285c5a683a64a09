CREATE TABLE {{.Table}} COPY {{.Staging}}
{{template "options" .}};

DROP TABLE {{.Staging}}
