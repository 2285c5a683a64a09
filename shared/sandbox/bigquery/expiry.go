package bigquery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// expireTables drops the tables and the partitions whose time has passed. BigQuery may take days to delete a partition.
func (s *Server) expireTables(ctx context.Context) error {
	now := s.nowMillis()
	hasExpired := func(t *table) bool { return t.Meta.ExpirationTime != 0 && t.Meta.ExpirationTime <= now }
	due := func(c *catalog) (tables []*table) {
		for _, t := range c.tables {
			if hasExpired(t) || len(t.expiredPartitions(now)) > 0 {
				tables = append(tables, t)
			}
		}
		return tables
	}
	if len(due(s.head.Load())) == 0 {
		return nil
	}
	return s.write(ctx, func(tx *session) (err error) {
		for _, t := range due(tx.next) {
			if hasExpired(t) {
				err = tx.dropTable(t, droppedByExpiration, t.Meta.ExpirationTime)
			} else {
				err = tx.dropPartitions(t, t.expiredPartitions(now), now)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// expiredPartitions counts from the end of each in UTC, and returns them in order. Those without a time never expire.
func (t *table) expiredPartitions(now int64) (ids []partitionID) {
	spec := t.Meta.TimePartitioning
	if spec == nil || spec.ExpirationMs == 0 {
		return nil
	}
	firstKept := partitionOf(time.UnixMilli(now-spec.ExpirationMs).UTC(), spec.Type)
	for id := range t.Partitions {
		if id > outOfRange && id < firstKept {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (tx *session) dropPartitions(old *table, ids []partitionID, now int64) error {
	t := old.clone()
	t.Partitions, t.Mutations = maps.Clone(old.Partitions), old.Mutations+1
	for _, id := range ids {
		delete(t.Partitions, id)
	}
	t.Retired = retire(t.Retired, now, old.physicalBytes()-t.physicalBytes())
	tx.putTable(t)
	return tx.exec(fmt.Sprintf("DELETE FROM %s WHERE %s", t.Storage, t.spanFilter(ids)))
}
