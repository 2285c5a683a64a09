"""Writes the Parquet test files that hold what DuckDB cannot write. Needs pyarrow; run it in this folder."""

import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq

table = pa.table({
    "tiny": pa.array([-128, None, -3, -3], pa.int8()),
    "qty": pa.array([-3, 2**31 - 1, -2**31, None], pa.int32()),
    "price": pa.array([decimal.Decimal(text) for text in ["-12.50", "0.01", "-12.50", "9999999.99"]], pa.decimal128(9, 2)),
    "born": pa.array([datetime.date(1965, 3, 4), None, datetime.date(1, 1, 1), datetime.date(1970, 1, 1)]),
    "half": pa.array([1.0, -2.5, 65504.0, None], pa.float32()).cast(pa.float16()),
    "at": pa.array([-1, 0, 1775174400000000, None], pa.timestamp("us")),
    "ok": [True, False, None, True],
    "word": ["prefix-a", "prefix-ab", None, ""],
    "tags": [[1, 2], [], None, [-1]],
})
common = {"store_schema": False, "write_statistics": False, "store_decimal_as_integer": True}

pq.write_table(table, "dictionary.parquet", compression="none", write_page_checksum=True, **common)
pq.write_table(table, "int96.parquet", use_deprecated_int96_timestamps=True, use_compliant_nested_type=False, **common)
pq.write_table(table, "pages_v2.parquet", data_page_version="2.0", use_dictionary=False, compression="zstd", row_group_size=3, column_encoding={
    "qty": "DELTA_BINARY_PACKED", "word": "DELTA_BYTE_ARRAY", "half": "BYTE_STREAM_SPLIT", "ok": "RLE",
}, **common)

# Small files that stand for a great deal of memory.
pq.write_table(pa.table({"word": ["x" * (300 << 20)]}), "huge_value.parquet", compression="brotli", **common)
pq.write_table(pa.table({"word": ["x" * (1 << 20) + str(i) for i in range(300)]}), "huge_prefixes.parquet",
               compression="brotli", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY", data_page_size=1 << 30, **common)
words = pa.DictionaryArray.from_arrays(pa.array([0] * 1000, pa.int32()), ["x" * (1 << 20)])
pq.write_table(pa.table({"word": pa.ListArray.from_arrays([0, 1000], words)}), "huge_list.parquet", compression="brotli", **common)
