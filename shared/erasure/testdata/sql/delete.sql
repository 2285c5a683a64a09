DELETE FROM `p.lake.s` AS stored
WHERE (
    TO_BASE64(SUBSTR(SHA256(CONCAT((SELECT secret FROM _source_batch), "email", "\x1f", IFNULL(IF(STRPOS(TRIM(stored.`email`), '@') > 1, LOWER(TRIM(stored.`email`)), TRIM(stored.`email`)), "\x1e"))), 1, 12))
      IN (SELECT _source_hash FROM _source_batch, UNNEST(hashes) AS _source_hash)
    OR TO_BASE64(SUBSTR(SHA256(CONCAT((SELECT secret FROM _source_batch), "id,at", "\x1f", IFNULL(CAST(stored.`id` AS STRING), "\x1e"), "\x1f", IFNULL(FORMAT_TIMESTAMP('%E4Y-%m-%d %H:%M:%E6S', stored.`at`, 'UTC'), "\x1e"))), 1, 12))
      IN (SELECT _source_hash FROM _source_batch, UNNEST(hashes) AS _source_hash)
  )
