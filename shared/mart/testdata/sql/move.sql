CREATE TABLE `p.mart.m` COPY `p.mart.staging`
OPTIONS (description = "Totals", labels = [("managed_by", "freshet")]);

DROP TABLE `p.mart.staging`
