CREATE OR REPLACE TABLE `p.lake.s` COPY `p.lake.staging`
