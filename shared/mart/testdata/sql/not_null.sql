SELECT `id`
FROM `p.mart.m` AS _checked
WHERE _checked.`id` IS NULL OR _checked.`score` IS NULL
