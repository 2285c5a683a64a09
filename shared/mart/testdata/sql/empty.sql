CREATE TEMP TABLE _freshet_empty (
  `id` INT64,
  `score` FLOAT64
)
