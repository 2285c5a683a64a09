{{- /* What two texts share if they differ only in their numbers, whatever the lengths of those. */ -}}
REGEXP_REPLACE({{template "digits.sql" .}}, '0+', '0')
{{- "" -}}
