-- For a table without a key:
-- The rows in which a table differs from what the landed files give.
WITH _source_versions AS (
  SELECT stored.`name`, stored.`place`, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, 'stored' AS _source_side,
    checked._source_file IS NOT NULL OR stored._source_file IS NULL AS _source_checked
  FROM `p.lake.events` AS stored
  LEFT JOIN `p.lake.events_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE
  UNION ALL
  SELECT `name`, `place`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, 'files', TRUE FROM `p.lake.events_trial`
),
_source_compared AS (
  SELECT *,
    -- A stored version that wins, from a file that was not read, leaves nothing to compare.
    FIRST_VALUE(_source_checked) OVER (_source_same ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC, _source_checked DESC) AS _source_decided,
    COUNTIF(_source_side = 'stored') OVER _source_same AS _source_stored,
    COUNTIF(_source_side = 'files') OVER _source_same AS _source_given,
    COUNT(DISTINCT IF(_source_side = 'beside', NULL, TO_JSON_STRING(STRUCT(`name`, ST_ASTEXT(`place`) AS `place`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)))) OVER _source_same AS _source_contents,
    ROW_NUMBER() OVER (PARTITION BY `_source_file`, `_source_generation`, `_source_line`, _source_side ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) AS _source_copy
  FROM _source_versions
  WINDOW _source_same AS (PARTITION BY `_source_file`, `_source_generation`, `_source_line`)
),
_source_judged AS (
  SELECT
    CASE
      WHEN NOT _source_decided OR _source_side = 'beside' THEN NULL
      WHEN _source_side = 'stored' AND (_source_given = 0 OR _source_copy > 1) THEN 'extra'
      WHEN _source_stored = 0 THEN 'missing'
      WHEN _source_contents > 1 THEN IF(_source_side = 'stored', 'different', 'expected')
    END AS _source_difference,
    `name`, `place`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`
  FROM _source_compared
)
SELECT * FROM _source_judged WHERE _source_difference IS NOT NULL;

-- For a lake table with deletes:
-- The rows in which a table differs from what the landed files give.
WITH _source_versions AS (
  SELECT stored.`code`, stored.`sku`, stored.`units`, stored.`boxes`, stored.`counted`, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, 'stored' AS _source_side,
    checked._source_file IS NOT NULL OR stored._source_file IS NULL AS _source_checked
  FROM `p.lake.stock` AS stored
  LEFT JOIN `p.lake.stock_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE
  UNION ALL
  SELECT NULL, stored.`sku`, NULL, NULL, NULL, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, 'beside' AS _source_side,
    checked._source_file IS NOT NULL OR stored._source_file IS NULL AS _source_checked
  FROM `p.lake.stock_changes` AS stored
  LEFT JOIN `p.lake.stock_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE AND stored._source_deleted
  UNION ALL
  SELECT `code`, `sku`, `units`, `boxes`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, 'files', TRUE FROM `p.lake.stock_trial`
),
_source_compared AS (
  SELECT *,
    -- A stored version that wins, from a file that was not read, leaves nothing to compare.
    FIRST_VALUE(_source_checked) OVER (_source_same ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC, _source_checked DESC) AS _source_decided,
    COUNTIF(_source_side = 'stored') OVER _source_same AS _source_stored,
    COUNTIF(_source_side = 'files') OVER _source_same AS _source_given,
    COUNT(DISTINCT IF(_source_side = 'beside', NULL, TO_JSON_STRING(STRUCT(`code`, `sku`, `units`, `boxes`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`)))) OVER _source_same AS _source_contents,
    ROW_NUMBER() OVER (PARTITION BY `sku`, _source_side ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) AS _source_copy
  FROM _source_versions
  WINDOW _source_same AS (PARTITION BY `sku`)
),
_source_judged AS (
  SELECT
    CASE
      WHEN NOT _source_decided OR _source_side = 'beside' THEN NULL
      WHEN _source_side = 'stored' AND (_source_given = 0 OR _source_copy > 1) THEN 'extra'
      WHEN _source_stored = 0 THEN 'missing'
      WHEN _source_contents > 1 THEN IF(_source_side = 'stored', 'different', 'expected')
    END AS _source_difference,
    `code`, `sku`, `units`, `boxes`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`
  FROM _source_compared
)
SELECT * FROM _source_judged WHERE _source_difference IS NOT NULL;

-- For its table of changes:
-- The rows in which a table differs from what the landed files give.
WITH _source_versions AS (
  SELECT stored.`sku`, stored.`counted`, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_source_deleted`, 'stored' AS _source_side,
    checked._source_file IS NOT NULL AS _source_checked
  FROM `p.lake.stock_changes` AS stored
  LEFT JOIN `p.lake.stock_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE AND stored._source_deleted
  UNION ALL
  SELECT `sku`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted`, 'files', TRUE FROM `p.lake.stock_trial_changes`
),
_source_compared AS (
  SELECT *,
    -- A stored version that wins, from a file that was not read, leaves nothing to compare.
    FIRST_VALUE(_source_checked) OVER (_source_same ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC, _source_checked DESC) AS _source_decided,
    COUNTIF(_source_side = 'stored') OVER _source_same AS _source_stored,
    COUNTIF(_source_side = 'files') OVER _source_same AS _source_given,
    COUNT(DISTINCT IF(_source_side = 'beside', NULL, TO_JSON_STRING(STRUCT(`sku`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted`)))) OVER _source_same AS _source_contents,
    ROW_NUMBER() OVER (PARTITION BY `sku`, `dt`, _source_side ORDER BY `dt` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) AS _source_copy
  FROM _source_versions
  WINDOW _source_same AS (PARTITION BY `sku`, `dt`)
),
_source_judged AS (
  SELECT
    CASE
      WHEN NOT _source_decided OR _source_side = 'beside' THEN NULL
      WHEN _source_side = 'stored' AND (_source_given = 0 OR _source_copy > 1) THEN 'extra'
      WHEN _source_stored = 0 THEN 'missing'
      WHEN _source_contents > 1 THEN IF(_source_side = 'stored', 'different', 'expected')
    END AS _source_difference,
    `sku`, `counted`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_deleted`
  FROM _source_compared
)
SELECT * FROM _source_judged WHERE _source_difference IS NOT NULL;

-- For a history:
-- The rows in which a table differs from what the landed files give.
WITH _source_versions AS (
  SELECT stored.`id`, stored.`email`, stored.`op`, stored.`seen`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_valid_from`, stored.`_valid_to`, 'stored' AS _source_side,
    checked._source_file IS NOT NULL AS _source_checked
  FROM `p.lake.customers_history` AS stored
  LEFT JOIN `p.lake.customers_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE
  UNION ALL
  SELECT stored.`id`, NULL, NULL, stored.`seen`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, NULL, NULL, 'beside' AS _source_side,
    checked._source_file IS NOT NULL AS _source_checked
  FROM `p.lake.customers_changes` AS stored
  LEFT JOIN `p.lake.customers_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE
  UNION ALL
  SELECT `id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`, 'files', TRUE FROM `p.lake.customers_trial_history`
),
_source_compared AS (
  SELECT *,
    -- An interval, and a value that is inherited, depend on all the versions of their key.
    MIN(_source_checked) OVER (PARTITION BY `id`) AS _source_decided,
    COUNTIF(_source_side = 'stored') OVER _source_same AS _source_stored,
    COUNTIF(_source_side = 'files') OVER _source_same AS _source_given,
    COUNT(DISTINCT IF(_source_side = 'beside', NULL, TO_JSON_STRING(STRUCT(`id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`)))) OVER _source_same AS _source_contents,
    ROW_NUMBER() OVER (PARTITION BY `id`, `seen`, _source_side ORDER BY `seen` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) AS _source_copy
  FROM _source_versions
  WINDOW _source_same AS (PARTITION BY `id`, `seen`)
),
_source_judged AS (
  SELECT
    CASE
      WHEN NOT _source_decided OR _source_side = 'beside' THEN NULL
      WHEN _source_side = 'stored' AND (_source_given = 0 OR _source_copy > 1) THEN 'extra'
      WHEN _source_stored = 0 THEN 'missing'
      WHEN _source_contents > 1 THEN IF(_source_side = 'stored', 'different', 'expected')
    END AS _source_difference,
    `id`, `email`, `op`, `seen`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`
  FROM _source_compared
)
SELECT * FROM _source_judged WHERE _source_difference IS NOT NULL;

-- For a lake table with changes of key:
-- The rows in which a table differs from what the landed files give.
WITH _source_versions AS (
  SELECT stored.`shard`, stored.`id`, stored.`Bio`, stored.`tags`, stored.`length`, stored.`_source_operation`, stored.`_source_position`, stored.`_source_changed_at`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_source_unstated`, 'stored' AS _source_side,
    checked._source_file IS NOT NULL OR stored._source_file IS NULL AS _source_checked
  FROM `p.lake.accounts` AS stored
  LEFT JOIN `p.lake.accounts_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE
  UNION ALL
  SELECT stored.`shard`, stored.`id`, NULL, NULL, NULL, stored.`_source_operation`, stored.`_source_position`, NULL, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, NULL, 'beside' AS _source_side,
    checked._source_file IS NOT NULL OR stored._source_file IS NULL AS _source_checked
  FROM `p.lake.accounts_changes` AS stored
  LEFT JOIN `p.lake.accounts_checked` AS checked ON checked._source_file = stored._source_file AND checked._source_generation = stored._source_generation
  WHERE TRUE
  UNION ALL
  SELECT `shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`, 'files', TRUE FROM `p.lake.accounts_trial`
),
_source_compared AS (
  SELECT *,
    -- An interval, and a value that is inherited, depend on all the versions of their key.
    MIN(_source_checked AND ((_source_operation = 'move') IS NOT TRUE OR _source_all_checked)) OVER (PARTITION BY `shard`, `id`) AS _source_decided,
    COUNTIF(_source_side = 'stored') OVER _source_same AS _source_stored,
    COUNTIF(_source_side = 'files') OVER _source_same AS _source_given,
    COUNT(DISTINCT IF(_source_side = 'beside', NULL, TO_JSON_STRING(STRUCT(`shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`)))) OVER _source_same AS _source_contents,
    ROW_NUMBER() OVER (PARTITION BY `shard`, `id`, _source_side ORDER BY `_source_position` DESC, `_source_uploaded_at` DESC, `_source_file` DESC, `_source_generation` DESC, `_source_line` DESC) AS _source_copy
  FROM _source_versions, (SELECT MIN(_source_checked) AS _source_all_checked FROM _source_versions)
  WINDOW _source_same AS (PARTITION BY `shard`, `id`)
),
_source_judged AS (
  SELECT
    CASE
      WHEN NOT _source_decided OR _source_side = 'beside' THEN NULL
      WHEN _source_side = 'stored' AND (_source_given = 0 OR _source_copy > 1) THEN 'extra'
      WHEN _source_stored = 0 THEN 'missing'
      WHEN _source_contents > 1 THEN IF(_source_side = 'stored', 'different', 'expected')
    END AS _source_difference,
    `shard`, `id`, `Bio`, `tags`, `length`, `_source_operation`, `_source_position`, `_source_changed_at`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_source_unstated`
  FROM _source_compared
)
SELECT * FROM _source_judged WHERE _source_difference IS NOT NULL;
