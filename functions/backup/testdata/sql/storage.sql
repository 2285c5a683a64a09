-- A name has one row for its table and one for each deleted table that is still kept.
-- active_physical_bytes includes time travel, and no other column includes fail-safe.
-- Clones and snapshots are left out: the view shows them at full size, which is not what is billed.
SELECT
  table_schema AS dataset,
  table_name AS name,
  LOGICAL_AND(IFNULL(deleted, FALSE)) AS deleted,
  IFNULL(SUM(IF(deleted, 0, active_logical_bytes)), 0) AS active_logical,
  IFNULL(SUM(IF(deleted, 0, long_term_logical_bytes)), 0) AS long_term_logical,
  IFNULL(SUM(active_physical_bytes - time_travel_physical_bytes), 0) AS active_physical,
  IFNULL(SUM(long_term_physical_bytes), 0) AS long_term_physical,
  IFNULL(SUM(time_travel_physical_bytes), 0) AS time_travel,
  IFNULL(SUM(fail_safe_physical_bytes), 0) AS fail_safe,
  MAX(storage_last_modified_time) AS written
FROM `p`.`region-us`.INFORMATION_SCHEMA.TABLE_STORAGE
WHERE table_schema IN UNNEST(@datasets) AND table_type = 'BASE TABLE'
GROUP BY table_schema, table_name
ORDER BY table_schema, table_name
