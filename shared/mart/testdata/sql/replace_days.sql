-- A DELETE of whole partitions is free, where a MERGE would be billed for their rows.
DELETE FROM `p.mart.m` WHERE (`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR `day` IS NULL);

INSERT INTO `p.mart.m` (`id`, `day`)
SELECT
  incoming.`id`,
  IF((incoming.`day` BETWEEN DATE '2026-10-09' AND DATE '2026-10-09'
    OR incoming.`day` IS NULL), incoming.`day`,
    ERROR('the query returns a row for a day that has not changed. In a partitioned mart, a row must stay on the day (in UTC) of the rows that it is made from; otherwise use kind: table'))
FROM (
SELECT 1 AS id, 0.5 AS score
) AS incoming
