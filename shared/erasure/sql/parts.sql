{{- /* The condition of an erased row. */ -}}
{{- define "erased"}}
  {{- with .Within}}{{.On "stored."}}
  AND {{end}}({{template "ordered" .}}
  {{- range .Doubted}}
    OR {{template "hash" .}} IN (
      SELECT {{template "hash" .}} FROM {{$.Table}} AS stored
      WHERE {{with $.Within}}{{.On "stored."}} AND {{end}}{{template "listed" .}} AND ({{template "ordered" $}}))
  {{- end}}
  )
{{- end}}

{{- define "ordered"}}
  {{- range $i, $rule := .Rules}}
    {{if $i}}OR {{end}}{{template "listed" $rule}}
  {{- end}}
{{- end}}

{{- define "listed" -}}
  {{template "hash" .}}
      IN (SELECT _source_hash FROM _source_batch, UNNEST(hashes) AS _source_hash)
{{- end}}

{{- /* What Orders.Hash gives. */ -}}
{{- define "hash" -}}
  TO_BASE64(SUBSTR(SHA256(CONCAT({{.Secret}}, {{.Label}}{{range .Texts}}, {{.}}{{end}})), 1, {{.Bytes}}))
{{- end}}
