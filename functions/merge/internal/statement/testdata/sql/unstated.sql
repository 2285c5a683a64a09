-- For any such table:
-- Counts, for each column, the rows in which no version has stated it.
SELECT name, COUNT(*) AS count
FROM `p.lake.profiles` AS stored, UNNEST(SPLIT(stored._source_unstated)) AS name
GROUP BY 1
ORDER BY 1;
