CREATE OR REPLACE TABLE `p.mart.m` (id INT64) CLUSTER BY id AS
SELECT * FROM _freshet_result
