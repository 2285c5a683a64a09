SELECT * FROM _source_batch
  WHERE {{with .Where}}(
    {{.}}
  ){{else}}TRUE{{end}}
  {{- with .Slice}}
  AND {{.On ""}}
  {{- end -}}
