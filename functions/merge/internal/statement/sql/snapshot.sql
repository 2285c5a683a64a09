-- Readers see the old snapshot or the new one. TRUNCATE is free, where a MERGE would be billed for the old rows.
BEGIN TRANSACTION;
{{with .Touched}}DELETE FROM {{$.Table}} WHERE {{.On ""}}{{else}}TRUNCATE TABLE {{.Table}}{{end}};
{{- with .Rows}}
INSERT INTO {{$.Table}} ({{$.Columns}})
SELECT {{$.Columns}} FROM (
  {{.}}
);
{{- end}}
COMMIT TRANSACTION
