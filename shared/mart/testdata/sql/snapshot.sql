DELETE FROM `p.mart.m` WHERE extract_date = DATE '2026-10-09';

INSERT INTO `p.mart.m` (extract_date, `id`, `score`)
SELECT DATE '2026-10-09', `id`, `score` FROM _freshet_result
