DROP {{.Type}} IF EXISTS {{.Table}}
