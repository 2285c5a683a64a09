ALTER TABLE {{.Table}} SET {{template "options" .}}
