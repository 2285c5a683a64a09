SELECT city, COUNT(*) AS days, MAX(temperature_max) AS warmest, MIN(temperature_min) AS coldest
FROM ${ref("weather")}
GROUP BY city
