ALTER TABLE `p.mart.m` SET OPTIONS (description = "Totals", labels = [("managed_by", "freshet")])
