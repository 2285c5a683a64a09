package bigquery

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	storeFile     = "bigquery.duckdb"
	storeFormat   = 1
	scratchFolder = "scratch"
	// compactEvery is the number of commits between removals of superseded catalog entries.
	compactEvery = 64
)

// Both logs only grow inside a job's transaction. An update in place would make DuckDB
// refuse jobs that overlap, even where BigQuery lets both commit.
const createStore = `
BEGIN;
CREATE TABLE store_format AS SELECT %d AS version;
CREATE TABLE catalog_log (key VARCHAR, version BIGINT, stamp BIGINT, entry VARCHAR);
CREATE TABLE job_log (key VARCHAR, final BOOLEAN, project VARCHAR, parent VARCHAR, sequence BIGINT, created BIGINT, record VARCHAR);
COMMIT`

const compactCatalog = `
DELETE FROM catalog_log AS old
WHERE version < (SELECT max(version) FROM catalog_log WHERE key = old.key)`

// catalogEntry is the stored form of one thing in the catalog. With no field set, it records a removal.
type catalogEntry struct {
	Dataset *bq.Dataset   `json:"dataset,omitempty"`
	Table   *table        `json:"table,omitempty"`
	Deleted *deletedTable `json:"deleted,omitempty"`
}

func openStore(dir string) (*sql.DB, *catalog, error) {
	path := ""
	if dir != "" {
		if err := os.MkdirAll(filepath.Join(dir, scratchFolder), 0o750); err != nil {
			return nil, nil, fmt.Errorf("create the BigQuery sandbox's directory: %w", err)
		}
		path = filepath.Join(dir, storeFile)
	}
	db, err := googlesql.Open(path)
	if err != nil {
		return nil, nil, fmt.Errorf("open the BigQuery sandbox's state in %s: %w", path, err)
	}
	db.SetMaxIdleConns(8)
	if dir != "" {
		removeLeftovers(filepath.Join(dir, scratchFolder))
	}
	var head *catalog
	err = checkFormat(db)
	if err == nil {
		head, err = loadCatalog(db)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("read the BigQuery sandbox's state in %s: %w", path, err), db.Close())
	}
	return db, head, nil
}

// removeLeftovers deletes the files of jobs that were killed. One that stays only takes up room.
func removeLeftovers(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
}

func checkFormat(db *sql.DB) error {
	var tables, format int
	if err := db.QueryRow(`SELECT count(*) FROM duckdb_tables() WHERE table_name = 'store_format'`).Scan(&tables); err != nil {
		return err
	}
	if tables == 0 {
		_, err := db.Exec(fmt.Sprintf(createStore, storeFormat))
		return err
	}
	if err := db.QueryRow(`SELECT version FROM store_format`).Scan(&format); err != nil {
		return err
	}
	if format != storeFormat {
		return fmt.Errorf("it has format %d and this program reads format %d; use the version that wrote it, or delete the sandbox's directory to start again", format, storeFormat)
	}
	return nil
}

func loadCatalog(db *sql.DB) (*catalog, error) {
	rows, err := db.Query(`SELECT max(version) AS latest, arg_max(stamp, version), arg_max(entry, version) FROM catalog_log GROUP BY key ORDER BY latest`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	c := &catalog{datasets: map[datasetID]*bq.Dataset{}, tables: map[tableID]*table{}, deleted: map[string]*deletedTable{}}
	for rows.Next() {
		var (
			text  []byte
			entry catalogEntry
		)
		if err := rows.Scan(&c.version, &c.stamp, &text); err != nil {
			return nil, err
		}
		switch err := json.Unmarshal(text, &entry); {
		case err != nil:
			return nil, err
		case entry.Dataset != nil:
			c.datasets[idOfDataset(entry.Dataset.DatasetReference)] = entry.Dataset
		case entry.Table != nil:
			c.tables[entry.Table.id()] = entry.Table
		case entry.Deleted != nil:
			c.deleted[entry.Deleted.Table.Storage] = entry.Deleted
		}
	}
	return c, rows.Err()
}

// saveChanges appends an entry for everything that differs between two catalogs.
func saveChanges(ctx context.Context, conn *sql.Conn, old, next *catalog) error {
	changes := map[string]catalogEntry{}
	diff(old.datasets, next.datasets, func(id datasetID, d *bq.Dataset) { changes["dataset "+id.String()] = catalogEntry{Dataset: d} })
	diff(old.tables, next.tables, func(id tableID, t *table) { changes["table "+id.String()] = catalogEntry{Table: t} })
	diff(old.deleted, next.deleted, func(name string, d *deletedTable) { changes["deleted "+name] = catalogEntry{Deleted: d} })
	for key, entry := range changes {
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, `INSERT INTO catalog_log VALUES (?, ?, ?, ?)`, key, next.version, next.stamp, string(text)); err != nil {
			return err
		}
	}
	return nil
}

// diff reports each key whose value changed, with nil for one that is gone.
func diff[Key comparable, Value any](old, next map[Key]*Value, changed func(Key, *Value)) {
	for key, value := range next {
		if old[key] != value {
			changed(key, value)
		}
	}
	for key := range old {
		if next[key] == nil {
			changed(key, nil)
		}
	}
}

// scratchDir holds the files that live only while a job runs. Empty means the system's.
func (s *Server) scratchDir() string {
	if s.opts.Dir == "" {
		return ""
	}
	return filepath.Join(s.opts.Dir, scratchFolder)
}
