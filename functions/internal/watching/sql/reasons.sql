SELECT file, IFNULL(line, 0) AS line, errorMessage AS message
FROM {{.Table}}
WHERE timestamp >= {{timestamp .Since}}
  AND file_id IN UNNEST(@files)
QUALIFY ROW_NUMBER() OVER (PARTITION BY file ORDER BY line) <= {{.PerFile}}
