ALTER TABLE `p.mart.m`
ADD COLUMN IF NOT EXISTS `id` INT64 OPTIONS (description = "It's \"ours\""),
ADD COLUMN IF NOT EXISTS `score` FLOAT64
