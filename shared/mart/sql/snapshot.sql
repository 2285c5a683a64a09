DELETE FROM {{.Table}} WHERE extract_date = DATE '{{.Day}}';

INSERT INTO {{.Table}} (extract_date, {{list .Columns}})
SELECT DATE '{{.Day}}', {{list .Columns}} FROM _freshet_result
