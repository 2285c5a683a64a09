"""Writes the Avro and the compressed test files. Needs fastavro, cramjam and zstandard; run it in this folder."""

import bz2
import lzma
import datetime
import decimal
import gzip
import uuid
import zipfile

import fastavro
import zstandard


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


point = {"type": "record", "name": "Point", "fields": [{"name": "x", "type": "int"}]}
node = {"type": "record", "name": "Node", "fields": [{"name": "next", "type": ["null", "Node"]}]}
fields = {
    "id": "long",
    "note": ["null", "string"],
    "ratio": "float",
    "raw": "bytes",
    "price": logical("bytes", "decimal", precision=9, scale=2),
    "wide": {"type": "fixed", "name": "Wide", "size": 20, "logicalType": "decimal", "precision": 45, "scale": 10},
    "born": ["null", logical("int", "date")],
    "clock": logical("int", "time-millis"),
    "at": logical("long", "timestamp-micros"),
    "local": logical("long", "local-timestamp-millis"),
    "ref": logical("string", "uuid"),
    "suit": {"type": "enum", "name": "Suit", "symbols": ["HEART", "SPADE"]},
    "either": ["null", "long", "string", point],
    "when": [logical("int", "date"), logical("long", "timestamp-millis")],
    "points": {"type": "array", "items": "Point"},
    "counts": {"type": "map", "values": "int"},
    "chain": node,
}
schema = {"type": "record", "name": "Row", "namespace": "test", "fields": [{"name": n, "type": t} for n, t in fields.items()]}
first = {
    "id": -2**63, "note": "壱", "ratio": 0.5, "raw": b"abc", "price": decimal.Decimal("-12.50"),
    "wide": decimal.Decimal("12345678901234567890123456789012345.0123456789"), "born": datetime.date(1965, 3, 4),
    "clock": datetime.time(23, 59, 59, 999000), "at": -1, "local": 1775174400000, "ref": uuid.UUID(int=1), "suit": "SPADE",
    "either": "1", "when": ("int", 0), "points": [{"x": 1}, {"x": 2}], "counts": {"b": 2, "a": 1}, "chain": {"next": {"next": None}},
}
second = first | {"id": 2, "note": None, "born": None, "either": {"x": 7}, "when": ("long", 1000), "points": [], "counts": {}, "chain": {"next": None}}
for codec in ["null", "deflate", "snappy", "zstandard"]:
    with open(f"{codec}.avro", "wb") as out:
        fastavro.writer(out, schema, [first, second], codec=codec, sync_interval=1, sync_marker=b"0123456789abcdef")

rows = ['{"id":1,"full_name":"壱"}\n'.encode(), b'{"id":2,"full_name":"b"}\n']
with open("rows.ndjson.zst", "wb") as out:
    out.write(b"".join(zstandard.compress(row) for row in rows))
with open("rows.ndjson.xz", "wb") as out:
    out.write(b"".join(lzma.compress(row) for row in rows))
with open("rows.ndjson.bz2", "wb") as out:
    out.write(b"".join(bz2.compress(row) for row in rows))
with zipfile.ZipFile("two_files.zip", "w") as archive:
    for name, content in {
        "data/": b"", "data/a.ndjson": rows[0], "__MACOSX/data/._a.ndjson": b"\0\5\x16\7", "data/.DS_Store": b"\0",
        "README.txt": b"Read me\n", "data/b.ndjson.gz": gzip.compress(rows[1], mtime=0),
    }.items():
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
