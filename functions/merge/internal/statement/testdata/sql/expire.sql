-- For a DATE:
-- It covers whole partitions, which BigQuery deletes without reading them.
DELETE FROM `p.lake.orders`
WHERE `dt` < DATE '2026-10-09';
