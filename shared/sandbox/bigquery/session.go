package bigquery

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// session is one DuckDB connection, and the transaction that is open on it.
//
// A job reads its snapshot without any lock. It takes the writer lock only to apply its change,
// still on that snapshot, so it can neither see nor hold up the jobs that overlap with it.
type session struct {
	server *Server
	ctx    context.Context
	conn   *sql.Conn
	// snapshot is the catalog that the transaction sees. It is nil outside a transaction.
	snapshot *catalog
	// next is the catalog that commit publishes. It is set while the writer lock is held.
	next *catalog
	// dirty marks a connection with temporary tables, which must not be used again.
	dirty        bool
	tableUpdates int
}

func (s *Server) newSession(ctx context.Context) (*session, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &session{server: s, ctx: ctx, conn: conn}, nil
}

// read calls view with a snapshot.
func (s *Server) read(ctx context.Context, view func(*session) error) error {
	tx, err := s.newSession(ctx)
	if err != nil {
		return err
	}
	defer tx.close()
	if err := tx.begin(); err != nil {
		return err
	}
	return view(tx)
}

// write calls change on the latest state and commits what it did.
func (s *Server) write(ctx context.Context, change func(*session) error) error {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	tx, err := s.newSession(ctx)
	if err != nil {
		return err
	}
	defer tx.close()
	if err := tx.lock(); err != nil {
		return err
	}
	if err := tx.begin(); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	return tx.commit()
}

func (tx *session) exec(query string) error {
	_, err := tx.conn.ExecContext(tx.ctx, query)
	return err
}

// mustFinish runs a statement whose outcome would be unknown if it were interrupted.
func (tx *session) mustFinish(query string) error {
	_, err := tx.conn.ExecContext(context.WithoutCancel(tx.ctx), query)
	return err
}

// eachRow runs a query and calls visit after scanning each row into targets.
func (tx *session) eachRow(query string, targets []any, visit func() error) error {
	rows, err := tx.conn.QueryContext(tx.ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (tx *session) begin() error {
	tx.server.commitMu.RLock()
	defer tx.server.commitMu.RUnlock()
	tx.snapshot = tx.server.head.Load()
	return tx.mustFinish("BEGIN")
}

func (tx *session) locked() bool { return tx.next != nil }

func (tx *session) lock() error {
	select {
	case tx.server.writer <- struct{}{}:
		tx.startNext()
		return nil
	case <-tx.ctx.Done():
		return context.Cause(tx.ctx)
	}
}

func (tx *session) startNext() {
	tx.next, tx.tableUpdates = tx.server.head.Load().successor(tx.server.nowMillis()), 0
}

func (tx *session) unlock() {
	if tx.locked() {
		tx.next = nil
		<-tx.server.writer
	}
}

// current reports whether nothing was committed since the snapshot. It needs the lock.
func (tx *session) current() bool { return tx.snapshot.version == tx.next.version-1 }

// commit ends the transaction and gives up the lock.
func (tx *session) commit() error {
	if err := context.Cause(tx.ctx); err != nil {
		return err
	}
	if !tx.locked() {
		tx.snapshot = nil
		return tx.mustFinish("COMMIT")
	}
	onDisk := tx.server.opts.Dir != "" // Only the next server reads the stored catalog.
	if onDisk {
		if err := saveChanges(tx.ctx, tx.conn, tx.server.head.Load(), tx.next); err != nil {
			return err
		}
	}
	if err := tx.publish(); err != nil {
		return err
	}
	tx.server.count(func(stats *Stats) { stats.TableUpdates += tx.tableUpdates })
	if onDisk && tx.next.version%compactEvery == 0 {
		_ = tx.exec(compactCatalog) // The commit stands, and the next compaction catches up.
	}
	tx.unlock()
	return nil
}

func (tx *session) publish() error {
	tx.server.commitMu.Lock()
	defer tx.server.commitMu.Unlock()
	tx.snapshot = nil
	if err := tx.mustFinish("COMMIT"); err != nil {
		return err
	}
	tx.server.head.Store(tx.next)
	return nil
}

// rollback ends the transaction, if there is one, and keeps the lock.
func (tx *session) rollback() {
	if tx.snapshot != nil && tx.mustFinish("ROLLBACK") != nil {
		tx.dirty = true
	}
	tx.snapshot = nil
	if tx.locked() {
		tx.startNext()
	}
}

func (tx *session) close() {
	tx.rollback()
	tx.unlock()
	if tx.dirty {
		// Reporting a bad connection is how database/sql is told to discard one.
		if err := tx.conn.Raw(func(any) error { return driver.ErrBadConn }); errors.Is(err, driver.ErrBadConn) {
			return
		}
	}
	_ = tx.conn.Close()
}
