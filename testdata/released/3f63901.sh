#!/bin/bash
# Writes 3f63901.tar.gz beside this script: a configuration and its .freshet/, with every feature in use.
# FRESHET names the binary of that release. It needs curl and jq.
# testdata/scripts/released_3f63901.txtar opens the archive.
set -euo pipefail
: "${FRESHET:?set it to the freshet binary of release 3f63901}"
archive=$(cd "$(dirname "$0")" && pwd)/3f63901.tar.gz
work=$(mktemp -d)
dev=
trap '[ -z "$dev" ] || kill "$dev"; rm -rf "$work"' EXIT
cd "$work"

# run STATUS ARGUMENT... runs a command a minute after the last one, and checks its exit status.
day=2026-10-10 minute=0
now() { printf '%sT%02d:%02d:00Z' "$day" $((6 + minute / 60)) $((minute % 60)); }
run() {
  local want=$1 got=0
  shift
  minute=$((minute + 1))
  echo "\$ freshet $*"
  "$FRESHET" "$@" --now "$(now)" || got=$?
  [ "$got" = "$want" ] || { echo "exit status $got, want $want" >&2; exit 1; }
}

# put STATUS OBJECT LINE... uploads the lines.
put() {
  local want=$1 object=$2
  shift 2
  if [ $# -gt 0 ]; then printf '%s\n' "$@"; fi > upload
  run "$want" put upload "$object"
}

cat > freshet.yaml <<'YAML'
sources:
  orders:
    prefix: orders/
    path: "region={region}/dt={dt}/*"
    columns:
      - {name: id, type: INT64}
      - {name: region, type: STRING}
      - {name: day, type: DATE}
      - {name: amount, type: INT64}
      - {name: doubled, type: INT64, expr: amount * 2}
    key: [id, day]
    order_by: [dt]
    partition_by: day
    unknown_fields: add
    ignore_fields: [debug]
    checks: [{not_null: [amount]}]
  customers:
    prefix: customers/
    layout: flat
    columns:
      - {name: id, type: INT64}
      - {name: tier, type: STRING}
      - {name: email, type: STRING, store: false}
      - {name: email_length, type: INT64, expr: LENGTH(email)}
      - {name: op, type: STRING}
      - {name: changed_at, type: TIMESTAMP}
    key: [id]
    order_by: [changed_at]
    delete_when: op = 'd'
    history: true
    track: [tier]
  events:
    prefix: events/
    format: csv
    complete_when: _SUCCESS
    columns: [{name: id, type: INT64}, {name: kind, type: STRING}]
  stores:
    prefix: stores/
    layout: flat
    mode: mirror
    columns: [{name: id, type: INT64}, {name: city, type: STRING}]
  prices:
    prefix: prices/
    mode: latest
    min_snapshot_share: 0.6
    columns: [{name: item, type: STRING}, {name: price, type: INT64}]
  legacy:
    prefix: legacy/
    columns: [{name: id, type: INT64}, {name: note, type: STRING}]
    key: [id]
  clicks:
    prefix: clicks/
    layout: flat
    columns: [{name: id, type: INT64}]
  visits:
    prefix: visits/
    layout: flat
    columns: [{name: id, type: INT64}]
marts:
  totals: {sql: marts/totals.sql, checks: [{unique: [region]}]}
  cities: {kind: view, sql: marts/cities.sql, checks: [{not_null: [city]}]}
  daily: {kind: snapshot, sql: marts/daily.sql, checks: [{not_null: [n]}]}
  tiers:
    kind: incremental
    key: [id]
    sql: marts/tiers.sql
    checks: [{accepted_values: {column: tier, values: [gold, silver]}, on_failure: warn}]
  by_day: {kind: partitioned, partition_by: day, sql: marts/by_day.sql, checks: [{not_null: [total]}]}
  scripted:
    kind: script
    sql: marts/scripted.sql
    checks: [{name: has_events, query: 'SELECT * FROM ${self()} WHERE n = 0'}]
  numbers: {sql: marts/numbers.sql}
backups:
  lake_copy: {from: lake, to: {dataset: lake_kept}, every: 24h, overwrite: true}
  mart_copy: {from: mart, to: {dataset: mart_kept}, every: 24h, overwrite: true}
YAML
mkdir marts
while read -r name sql; do echo "$sql" > "marts/$name.sql"; done <<'SQL'
totals SELECT region, SUM(amount) AS total FROM ${ref("orders")} GROUP BY region
cities SELECT city FROM ${ref("stores")}
daily SELECT COUNT(*) AS n FROM ${ref("orders")}
tiers SELECT id, tier FROM ${ref("customers")}
by_day SELECT day, SUM(amount) AS total FROM ${ref("orders")} WHERE ${changed("day")} GROUP BY day
scripted CREATE OR REPLACE TABLE ${self()} AS SELECT COUNT(*) AS n FROM ${ref("events")}
numbers SELECT id, CAST(note AS INT64) AS number FROM ${ref("legacy")}
SQL

# An adopted table.
run 0 query "CREATE TABLE lake.legacy AS SELECT 1 AS id, '11' AS note, DATE '2026-10-01' AS dt"
run 0 adopt legacy

# Merge mode: two branches, an added field, an ignored one and a NULL key.
put 0 orders/region=eu/dt=2026-10-10/a.json \
  '{"id":1,"day":"2026-10-09","amount":10,"debug":"x"}' \
  '{"id":2,"day":"2026-10-10","amount":20,"size":2}' \
  '{"id":null,"day":"2026-10-10","amount":5}'
put 0 orders/region=us/dt=2026-10-10/a.json '{"id":3,"day":"2026-10-10","amount":30}'

# A change feed with a delete, a tracked change and an untracked one.
put 0 customers/1.json \
  '{"id":1,"tier":"silver","email":"a@example.com","op":"c","changed_at":"2026-10-10T01:00:00Z"}' \
  '{"id":2,"tier":"silver","email":"bb@example.com","op":"c","changed_at":"2026-10-10T01:00:00Z"}' \
  '{"id":3,"tier":"bronze","email":"ccc@example.com","op":"c","changed_at":"2026-10-10T01:00:00Z"}'
put 0 customers/2.json \
  '{"id":1,"tier":"gold","email":"a@example.com","op":"u","changed_at":"2026-10-10T02:00:00Z"}' \
  '{"id":1,"tier":"gold","email":"aaaa@example.com","op":"u","changed_at":"2026-10-10T03:00:00Z"}' \
  '{"id":2,"tier":null,"email":null,"op":"d","changed_at":"2026-10-10T04:00:00Z"}'

# Append mode: a complete folder, with an error record that is dismissed.
put 0 events/dt=2026-10-10/a.csv id,kind 1,open 2,close three,open
put 1 events/dt=2026-10-10/_SUCCESS
run 0 replay events --dismiss

# Mirror mode: a file leaves, and the table is rebuilt.
put 0 stores/a.json '{"id":1,"city":"Oslo"}' '{"id":2,"city":"Lima"}'
put 0 stores/b.json '{"id":3,"city":"Pune"}'
put 0 stores/c.json '{"id":4,"city":"Kobe"}'
run 0 rm stores/c.json
run 0 sync stores
run 0 rebuild stores

# Latest mode: a small snapshot is accepted.
put 0 prices/dt=2026-10-09/a.json '{"item":"tea","price":1}' '{"item":"rice","price":2}' '{"item":"salt","price":3}' '{"item":"oil","price":4}'
put 1 prices/dt=2026-10-10/a.json '{"item":"tea","price":5}' '{"item":"rice","price":6}'
run 0 accept prices

put 0 clicks/1.json '{"id":1}'
put 0 visits/1.json '{"id":1}' '{"id":2}'

day=2026-10-11 minute=0

# A retraction, a reload, a rejected row, a refused file and a misplaced one.
put 0 orders/region=us/dt=2026-10-11/wrong.json '{"id":3,"day":"2026-10-10","amount":999}'
run 0 retract orders/region=us/dt=2026-10-11/wrong.json
run 0 reload orders --from 2026-10-10 --to 2026-10-10
put 1 orders/region=eu/dt=2026-10-11/b.json '{"id":4,"day":"2026-10-11","amount":40}' '{"id":5,"day":"2026-10-11","amount":"4111-PLANTED"}'
put 1 orders/region=eu/dt=2026-10-11/keyless.json '{"day":"2026-10-11","amount":60}'
put 1 orders/stray.json '{"id":7,"day":"2026-10-11","amount":70}'

# An open folder, and a snapshot that stays held.
put 0 events/dt=2026-10-11/a.csv id,kind 4,open
put 1 prices/dt=2026-10-11/a.json '{"item":"tea","price":7}'

# A paused source with two pending files, of which one has left the bucket.
run 0 pause clicks
put 0 clicks/2.json '{"id":2}'
put 0 clicks/3.json '{"id":3}'
run 0 rm clicks/3.json
run 0 mute clicks --until 2026-10-20T00:00:00Z

# A mart fails with a message of BigQuery's that quotes a value.
put 1 legacy/dt=2026-10-11/a.json '{"id":2,"note":"4111-PLANTED"}'

run 0 backup
run 0 audit

# A rebuild stays under way, because a byte limit stops its first batch.
{ cat freshet.yaml; echo 'max_bytes_billed: 1KiB'; } > limited.yaml
run 1 rebuild visits --allow-data-loss --config limited.yaml

# An event names a generation that is gone, and the Watchdog opens its incidents.
"$FRESHET" dev --json --now "$(now)" > dev.json 2> dev.log &
dev=$!
until [ -s dev.json ]; do sleep 0.2; kill -0 "$dev"; done
curl --fail --silent --show-error "$(jq -r .functions.Ingest dev.json)" \
  -H 'Content-Type: application/json' -H 'ce-specversion: 1.0' -H 'ce-id: 1' \
  -H 'ce-type: google.cloud.storage.object.v1.finalized' -H 'ce-source: //storage.googleapis.com/projects/_/buckets/landing' \
  -d '{"bucket":"landing","name":"orders/region=eu/dt=2026-10-11/gone.json","generation":"1791698400000000","size":"40","timeCreated":"2026-10-11T06:00:00Z"}'
curl --fail --silent --show-error -X POST "$(jq -r .functions.Watchdog dev.json)" > /dev/null
kill -INT "$dev"
wait "$dev"
dev=

tar --create --gzip --file "$archive" --sort=name --owner=0 --group=0 --numeric-owner --mtime="$(now)" \
  --exclude='*.log' --exclude='dev.*' --exclude=lock freshet.yaml marts .freshet
