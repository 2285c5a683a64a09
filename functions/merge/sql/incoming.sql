SELECT * FROM {{input}}
  WHERE {{with .Where}}(
    {{.}}
  ){{else}}TRUE{{end}}
  {{- with .Slice}}
  AND {{.On ""}}
  {{- end -}}
