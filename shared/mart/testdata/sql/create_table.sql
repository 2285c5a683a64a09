CREATE OR REPLACE TABLE `p.mart.m` (
  `id` INT64 OPTIONS (description = "It's \"ours\""),
  `score` FLOAT64
)
PARTITION BY `day`
CLUSTER BY `id`
OPTIONS (description = "Totals", labels = [("managed_by", "freshet")]) AS
SELECT 1 AS id, 0.5 AS score
