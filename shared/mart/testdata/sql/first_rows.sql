SELECT DATE '2026-10-09' AS extract_date, * FROM `p.mart.m`
