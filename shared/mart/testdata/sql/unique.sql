SELECT _checked.`id`, _checked.`score`, COUNT(*) AS occurrences
FROM `p.mart.m` AS _checked
GROUP BY _checked.`id`, _checked.`score`
HAVING COUNT(*) > 1
