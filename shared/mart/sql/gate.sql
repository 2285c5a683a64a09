SELECT IF(COUNT(*) > 0, ERROR({{text .Error}}), TRUE) AS passed FROM (
{{.Query}}
)
