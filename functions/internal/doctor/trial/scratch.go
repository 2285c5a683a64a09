package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// folder holds the files and the ledger of every trial, in the work bucket.
const folder = "trials"

const idTime = "20060102t150405"

// trialName matches the start of all that a trial makes: its id, which has the time at which it began.
var trialName = regexp.MustCompile(`^(freshet_trial_(\d{8}t\d{6})_[a-z2-7]{6})[_/]`)

// scratch is where one trial works.
type scratch struct {
	env *cloud.Env
	id  string
}

func newScratch(env *cloud.Env) scratch {
	return scratch{env, fmt.Sprintf("freshet_trial_%s_%s", env.Now().UTC().Format(idTime), strings.ToLower(rand.Text()[:6]))}
}

func (s scratch) String() string {
	return fmt.Sprintf("%s and the tables %s.%s_*", store.Root(s.env).In(folder, s.id).URI(""), s.env.Config.Datasets.Work, s.id)
}

// mayRemove reports whether a table or an object is this trial's, or that of one which was killed.
func (s scratch) mayRemove(name string) bool {
	part := trialName.FindStringSubmatch(name)
	if part == nil {
		return false
	}
	began, err := time.Parse(idTime, part[2])
	return part[1] == s.id || err == nil && s.env.Now().Sub(began) >= abandonedAfter
}

// remove goes on past whatever it cannot remove.
func (s scratch) remove(ctx context.Context) error {
	client, files := warehouse.New(s.env), store.Root(s.env).In(folder)
	tables, tablesErr := client.Tables(ctx, s.env.Config.Project, s.env.Config.Datasets.Work)
	objects, objectsErr := files.List(ctx, store.Query{})
	dropped := parallel.Map(parallel.Files, tables, func(id schema.TableID) error {
		if !s.mayRemove(id.Table) {
			return nil
		}
		return persist(ctx, func() error { return client.Drop(ctx, id) })
	})
	deleted := parallel.Map(parallel.Files, objects, func(object store.Entry) error {
		if !s.mayRemove(object.Name) {
			return nil
		}
		return files.Delete(ctx, object.Name, 0)
	})
	return errors.Join(tablesErr, objectsErr, cloud.First(dropped...), cloud.First(deleted...))
}
