SET {{.Variable}} = {{.Value}}
