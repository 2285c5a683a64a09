//go:build cgo

package sqlcheck

import (
	"encoding/json"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
	"github.com/freshet-data/freshet/shared/schema"
)

// Available says that this build has the analyzer.
const Available = true

// Where has Google's analyzer read each source's condition.
func Where(cfg *config.Config) config.Problems {
	var problems config.Problems
	for _, source := range cfg.SourceList() {
		if source.Where == "" || len(source.Columns.Fields) == 0 {
			continue
		}
		if err := googlesql.CheckCondition(source.Where, wireFields(source.LakeColumns(nil))); err != nil {
			problems = append(problems, cfg.ProblemAt("sources."+source.Name+".where", "%v; write one GoogleSQL condition over the declared columns", err))
		}
	}
	return problems
}

// wireFields converts columns to the REST API's type, whose JSON is a schema file's.
func wireFields(columns schema.Schema) []*bq.TableFieldSchema {
	var fields []*bq.TableFieldSchema
	if data, err := columns.BigQuery().ToJSONFields(); err == nil {
		_ = json.Unmarshal(data, &fields) // Google's client has just written it.
	}
	return fields
}
