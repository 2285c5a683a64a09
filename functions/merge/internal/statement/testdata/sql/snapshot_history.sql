-- For all days:
-- Works out the intervals from the snapshots in the table of changes. One lasts while a key has the same values in each of them.
MERGE `p.lake.prices_history` AS stored
USING (
  WITH _source_changes AS (
    SELECT *, TO_JSON_STRING(STRUCT(`id`, `day`, `position`)) AS _source_content FROM `p.lake.prices_changes`
    WHERE dt >= DATE '0001-01-01'
  ),
  _source_days AS (
    SELECT dt, LAG(dt) OVER (ORDER BY dt) AS _source_previous, LEAD(dt) OVER (ORDER BY dt) AS _source_next
    FROM (
      SELECT dt FROM _source_changes
      UNION DISTINCT -- A snapshot may have no rows.
      SELECT CAST(day AS DATE) FROM UNNEST(@days) AS day
    )
  ),
  _source_runs AS (
    SELECT *,
      (LAG(dt) OVER _source_key = _source_previous AND LAG(_source_content) OVER _source_key = _source_content) IS NOT TRUE AS _source_starts,
      (LEAD(dt) OVER _source_key = _source_next AND LEAD(_source_content) OVER _source_key = _source_content) IS NOT TRUE AS _source_ends
    FROM _source_changes JOIN _source_days USING (dt)
    WINDOW _source_key AS (PARTITION BY `id` ORDER BY dt)
  )
  SELECT `id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, dt AS _valid_from,
    IF(_source_ends, _source_next, LEAD(_source_next) OVER (PARTITION BY `id` ORDER BY dt)) AS _valid_to
  FROM _source_runs
  WHERE _source_starts OR _source_ends
  QUALIFY _source_starts
) AS incoming
ON TO_JSON_STRING(STRUCT(stored.`id`)) = TO_JSON_STRING(STRUCT(incoming.`id`)) -- An outer join needs a plain equality, and a key may have a NULL.
  AND stored._valid_from = incoming.dt
WHEN MATCHED AND incoming.dt > DATE '0001-01-01' AND TO_JSON_STRING(STRUCT(stored.`id`, stored.`day`, stored.`position`, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_valid_from`, stored.`_valid_to`)) != TO_JSON_STRING(STRUCT(incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_valid_from`, incoming.`_valid_to`)) THEN UPDATE SET
  `id` = incoming.`id`,
  `day` = incoming.`day`,
  `position` = incoming.`position`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_valid_from` = incoming.`_valid_from`,
  `_valid_to` = incoming.`_valid_to`
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_valid_from`, incoming.`_valid_to`)
WHEN NOT MATCHED BY SOURCE AND stored._valid_from > DATE '0001-01-01' THEN DELETE;

-- For the days after the last:
-- Works out the intervals from the snapshots in the table of changes. One lasts while a key has the same values in each of them.
MERGE `p.lake.prices_history` AS stored
USING (
  WITH _source_changes AS (
    SELECT *, TO_JSON_STRING(STRUCT(`id`, `day`, `position`)) AS _source_content FROM `p.lake.prices_changes`
    WHERE dt >= DATE '2026-10-08'
  ),
  _source_days AS (
    SELECT dt, LAG(dt) OVER (ORDER BY dt) AS _source_previous, LEAD(dt) OVER (ORDER BY dt) AS _source_next
    FROM (
      SELECT dt FROM _source_changes
      UNION DISTINCT -- A snapshot may have no rows.
      SELECT CAST(day AS DATE) FROM UNNEST(@days) AS day
    )
  ),
  _source_runs AS (
    SELECT *,
      (LAG(dt) OVER _source_key = _source_previous AND LAG(_source_content) OVER _source_key = _source_content) IS NOT TRUE AS _source_starts,
      (LEAD(dt) OVER _source_key = _source_next AND LEAD(_source_content) OVER _source_key = _source_content) IS NOT TRUE AS _source_ends
    FROM _source_changes JOIN _source_days USING (dt)
    WINDOW _source_key AS (PARTITION BY `id` ORDER BY dt)
  )
  SELECT `id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, dt AS _valid_from,
    IF(_source_ends, _source_next, LEAD(_source_next) OVER (PARTITION BY `id` ORDER BY dt)) AS _valid_to
  FROM _source_runs
  WHERE _source_starts OR _source_ends
  QUALIFY _source_starts
) AS incoming
ON TO_JSON_STRING(STRUCT(stored.`id`)) = TO_JSON_STRING(STRUCT(incoming.`id`)) -- An outer join needs a plain equality, and a key may have a NULL.
  -- The history is right up to the first of these days, so what starts on that day is the rest of a stored interval.
  AND IF(incoming.dt = DATE '2026-10-08', stored._valid_from <= incoming.dt AND (stored._valid_to > incoming.dt) IS NOT FALSE, stored._valid_from = incoming.dt)
WHEN MATCHED AND incoming.dt = DATE '2026-10-08' AND stored._valid_to IS DISTINCT FROM incoming._valid_to THEN UPDATE SET _valid_to = incoming._valid_to
WHEN MATCHED AND incoming.dt > DATE '2026-10-08' AND TO_JSON_STRING(STRUCT(stored.`id`, stored.`day`, stored.`position`, stored.`dt`, stored.`_source_file`, stored.`_source_generation`, stored.`_source_uploaded_at`, stored.`_source_line`, stored.`_valid_from`, stored.`_valid_to`)) != TO_JSON_STRING(STRUCT(incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_valid_from`, incoming.`_valid_to`)) THEN UPDATE SET
  `id` = incoming.`id`,
  `day` = incoming.`day`,
  `position` = incoming.`position`,
  `dt` = incoming.`dt`,
  `_source_file` = incoming.`_source_file`,
  `_source_generation` = incoming.`_source_generation`,
  `_source_uploaded_at` = incoming.`_source_uploaded_at`,
  `_source_line` = incoming.`_source_line`,
  `_valid_from` = incoming.`_valid_from`,
  `_valid_to` = incoming.`_valid_to`
WHEN NOT MATCHED THEN
  INSERT (`id`, `day`, `position`, `dt`, `_source_file`, `_source_generation`, `_source_uploaded_at`, `_source_line`, `_valid_from`, `_valid_to`)
  VALUES (incoming.`id`, incoming.`day`, incoming.`position`, incoming.`dt`, incoming.`_source_file`, incoming.`_source_generation`, incoming.`_source_uploaded_at`, incoming.`_source_line`, incoming.`_valid_from`, incoming.`_valid_to`)
WHEN NOT MATCHED BY SOURCE AND stored._valid_from > DATE '2026-10-08' THEN DELETE;
