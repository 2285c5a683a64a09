CREATE OR REPLACE VIEW `p.mart.m`
OPTIONS (description = "Totals", labels = [("managed_by", "freshet")]) AS
SELECT 1 AS id, 0.5 AS score
