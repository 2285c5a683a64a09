SELECT ordered_on, COUNT(*) AS orders, SUM(amount) AS amount
FROM ${ref("orders")}
GROUP BY ordered_on
