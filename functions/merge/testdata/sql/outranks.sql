CASE -- The first difference decides, and NULL is lowest.
  WHEN incoming.`score` IS NOT DISTINCT FROM stored.`score` AND IF(REGEXP_CONTAINS(incoming.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(incoming.`position`, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE(incoming.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
    != IF(REGEXP_CONTAINS(stored.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(stored.`position`, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE(stored.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0'))
    AND REGEXP_REPLACE(IF(REGEXP_CONTAINS(incoming.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(incoming.`position`, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE(incoming.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')
    = REGEXP_REPLACE(IF(REGEXP_CONTAINS(stored.`position`, r'^(?:[0-9A-F/]+|0x[[:xdigit:]]+|[[:xdigit:]/]*\d[[:xdigit:]/]*)$'), REGEXP_REPLACE(stored.`position`, r'[[:xdigit:]]', '0'),
      REGEXP_REPLACE(REGEXP_REPLACE(stored.`position`, r'(:\d\d|\d{9})\.\d+', r'\1'), r'\d', '0')), '0+', '0')
    THEN ERROR("order_by position is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position order by a column that pads each part, with an expr such as LPAD(SPLIT(`position`, '/')[0], 20, '0') || LPAD(SPLIT(`position`, '/')[1], 20, '0')")
  WHEN IS_NAN(stored.`score`) AND NOT IS_NAN(incoming.`score`) THEN TRUE
  WHEN incoming.`score` IS DISTINCT FROM stored.`score`
    THEN incoming.`score` > stored.`score` OR stored.`score` IS NULL
  WHEN incoming.`position` IS DISTINCT FROM stored.`position`
    THEN incoming.`position` > stored.`position` OR stored.`position` IS NULL
  ELSE FALSE
END
