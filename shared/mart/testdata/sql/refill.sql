TRUNCATE TABLE `p.mart.m`;

INSERT INTO `p.mart.m` (`id`, `score`)
SELECT 1 AS id, 0.5 AS score
