{{- /* A text with a 0 for each digit, such as 00/0000 for 1A/B3F8. Fractions of a second are left out, as they sort rightly at any length. */ -}}
IF(REGEXP_CONTAINS({{.}}, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE({{.}}, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE({{.}}, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
{{- "" -}}
