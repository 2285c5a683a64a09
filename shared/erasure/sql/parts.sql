{{- /* The condition of an erased row. */ -}}
{{- define "erased"}}
  {{- with .Within}}{{.On "stored."}}
  AND {{end}}(
  {{- range $i, $rule := .Rules}}
    {{if $i}}OR {{end}}{{template "hash" $rule}}
      IN (SELECT _source_hash FROM _source_batch, UNNEST(hashes) AS _source_hash)
  {{- end}}
  )
{{- end}}

{{- /* What Orders.Hash gives. */ -}}
{{- define "hash" -}}
  TO_BASE64(SUBSTR(SHA256(CONCAT((SELECT secret FROM _source_batch), {{.Label}}{{range .Texts}}, {{.}}{{end}})), 1, {{.Bytes}}))
{{- end}}
