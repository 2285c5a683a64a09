SELECT `id`
FROM `p.mart.m` AS _checked
WHERE CAST(_checked.`id` AS STRING) NOT IN ("1", "it's")
