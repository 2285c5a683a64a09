{{- /* The pattern of a number or a log position, such as 00/0000 for 1A/B3F8. It is NULL for any other text. */ -}}
REGEXP_REPLACE(REGEXP_EXTRACT({{.}}, r'^\D*?([[:xdigit:]]+/[[:xdigit:]]+|\d+(?:[-.:/_]\d+)*)$'), r'\w', '0')
{{- "" -}}
