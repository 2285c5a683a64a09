QUALIFY IF(COUNT(DISTINCT IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')))
    OVER (PARTITION BY `id`, CAST(`score` + 0 AS STRING), REGEXP_REPLACE(IF(REGEXP_CONTAINS(`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(`position`, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE(`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')) > 1,
    ERROR("order_by position is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`position`, '/')[0], 20, '0') || LPAD(SPLIT(`position`, '/')[1], 20, '0')"), TRUE)
  AND ROW_NUMBER() OVER (
    PARTITION BY `id`
    ORDER BY `score` DESC, `position` DESC
  ) = 1
