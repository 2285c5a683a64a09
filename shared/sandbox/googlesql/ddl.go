package googlesql

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// definition describes a CREATE, ALTER or DROP.
func (r *renderer) definition(node gsql.ResolvedStatementNode) *Statement {
	switch n := node.(type) {
	case *gsql.ResolvedCreateTableStmt:
		s := r.createTable(CreateTable, n.ResolvedCreateTableStmtBase)
		if get(n.CloneFrom()) != nil {
			panic(unsupported("CREATE TABLE ... CLONE"))
		}
		if from := get(n.CopyFrom()); from != nil {
			scan, ok := from.(*gsql.ResolvedTableScan)
			if !ok || get(scan.ForSystemTimeExpr()) != nil {
				panic(unsupported("CREATE TABLE ... COPY of part of a table, or of its past"))
			}
			s.DDL.Copy = r.tableOf(get(scan.Table()))
			s.Schema = s.DDL.Copy.Schema
		}
		if len(s.Schema) == 0 {
			panic(invalid("No column definitions in CREATE TABLE"))
		}
		r.layout(s.DDL, get(n.PartitionByList()), get(n.ClusterByList()))
		return s
	case *gsql.ResolvedCreateTableAsSelectStmt:
		s := r.createTable(CreateTableAsSelect, n.ResolvedCreateTableStmtBase)
		if get(n.IsValueTable()) {
			s.Schema = outputSchema(get(n.OutputColumnList()), true)
		}
		r.layout(s.DDL, get(n.PartitionByList()), get(n.ClusterByList()))
		return s
	case *gsql.ResolvedCreateExternalTableStmt:
		s := r.createTable(CreateExternalTable, n.ResolvedCreateTableStmtBase)
		if hive := get(n.WithPartitionColumns()); hive != nil {
			s.DDL.HivePartitioned, s.DDL.HiveColumns = true, each(get(hive.ColumnDefinitionList()), r.columnDefinition)
		}
		return s
	case *gsql.ResolvedCreateViewStmt:
		if get(n.HasExplicitColumns()) {
			panic(unsupported("CREATE VIEW with a column list"))
		}
		ddl := r.create(n.ResolvedCreateStatement, get(n.OptionList()))
		ddl.View = get(n.Sql())
		return &Statement{Kind: CreateView, DDL: ddl, Schema: outputSchema(get(n.OutputColumnList()), get(n.IsValueTable()))}
	case *gsql.ResolvedCreateSchemaStmt:
		return &Statement{Kind: CreateSchema, DDL: r.create(n.ResolvedCreateStatement, get(n.OptionList()))}
	case *gsql.ResolvedAlterTableStmt:
		return r.alter(AlterTable, n.ResolvedAlterObjectStmt)
	case *gsql.ResolvedAlterTableSetOptionsStmt:
		return &Statement{Kind: AlterTable, DDL: &DDL{
			Path: splitPath(get(n.NamePath())), IfExists: get(n.IsIfExists()),
			Actions: []Action{{Kind: SetOptions, Options: r.optionList(get(n.OptionList()))}},
		}}
	case *gsql.ResolvedAlterViewStmt:
		return r.alter(AlterView, n.ResolvedAlterObjectStmt)
	case *gsql.ResolvedAlterSchemaStmt:
		return r.alter(AlterSchema, n.ResolvedAlterObjectStmt)
	case *gsql.ResolvedDropStmt:
		kind, ok := map[string]Kind{"TABLE": DropTable, "EXTERNAL TABLE": DropTable, "VIEW": DropView, "SCHEMA": DropSchema}[get(n.ObjectType())]
		if !ok {
			panic(unsupported("DROP %s", get(n.ObjectType())))
		}
		return &Statement{Kind: kind, DDL: &DDL{
			Path: splitPath(get(n.NamePath())), IfExists: get(n.IsIfExists()),
			Cascade: get(n.DropMode()) == gsql.ResolvedDropStmtEnums_DropModeCascade,
		}}
	}
	panic(unsupportedNode(node))
}

func (r *renderer) create(n *gsql.ResolvedCreateStatement, options []*gsql.ResolvedOption) *DDL {
	mode := get(n.CreateMode())
	return &DDL{
		Path:        splitPath(get(n.NamePath())),
		OrReplace:   mode == gsql.ResolvedCreateStatementEnums_CreateModeCreateOrReplace,
		IfNotExists: mode == gsql.ResolvedCreateStatementEnums_CreateModeCreateIfNotExists,
		Temp:        get(n.CreateScope()) == gsql.ResolvedCreateStatementEnums_CreateScopeCreateTemp,
		Options:     r.optionList(options),
	}
}

func (r *renderer) createTable(kind Kind, n *gsql.ResolvedCreateTableStmtBase) *Statement {
	if get(n.PrimaryKey()) != nil || get(n.ForeignKeyListSize()) > 0 {
		panic(unsupported("PRIMARY KEY and FOREIGN KEY"))
	}
	s := &Statement{Kind: kind, DDL: r.create(n.ResolvedCreateStatement, get(n.OptionList()))}
	s.Schema = each(get(n.ColumnDefinitionList()), r.columnDefinition)
	if like := get(n.LikeTable()); like != nil {
		s.DDL.Like = r.tableOf(like)
		if s.DDL.Like.View == "" {
			s.Schema = s.DDL.Like.Schema
		}
	}
	return s
}

func (r *renderer) columnDefinition(n *gsql.ResolvedColumnDefinition) *bq.TableFieldSchema {
	if get(n.DefaultValue()) != nil {
		panic(unsupported("default values of columns"))
	}
	f := typeOf(get(n.Type())).field(get(n.Name()))
	r.annotate(f, get(n.Annotations()), f.Mode == "REPEATED")
	return f
}

// annotate copies NOT NULL, the description and type parameters to a field and those inside it.
func (r *renderer) annotate(f *bq.TableFieldSchema, n *gsql.ResolvedColumnAnnotations, array bool) {
	if n == nil {
		return
	}
	if get(n.NotNull()) && array {
		panic(invalid("NOT NULL cannot be applied to ARRAY field '%s'", f.Name))
	}
	if get(n.NotNull()) && f.Mode != "REPEATED" {
		f.Mode = "REQUIRED"
	}
	for name, option := range r.optionList(get(n.OptionList())) {
		switch name {
		case "description":
			f.Description = option.Text
		case "rounding_mode":
			f.RoundingMode = option.Text
		default:
			panic(unsupported("the column option %s", name))
		}
	}
	setTypeParameters(f, get(n.TypeParameters()))
	for i, child := range get(n.ChildList()) {
		if array {
			r.annotate(f, child, false)
		} else {
			r.annotate(f.Fields[i], child, f.Fields[i].Mode == "REPEATED")
		}
	}
}

var typeParameter = regexp.MustCompile(`(max_length|precision|scale)=(\d+)`)

// setTypeParameters reads the debug text, since the binding has no accessor for the numbers.
func setTypeParameters(f *bq.TableFieldSchema, parameters *gsql.TypeParameters) {
	if get(parameters.NumChildren()) > 0 {
		panic(unsupported("type parameters inside this ARRAY or STRUCT"))
	}
	into := map[string]*int64{"max_length": &f.MaxLength, "precision": &f.Precision, "scale": &f.Scale}
	for _, m := range typeParameter.FindAllStringSubmatch(get(parameters.DebugString()), -1) {
		*into[m[1]] = get(strconv.ParseInt(m[2], 10, 64))
	}
}

func (r *renderer) optionList(list []*gsql.ResolvedOption) Options {
	options := Options{}
	for _, n := range list {
		name, v := strings.ToLower(get(n.Name())), r.expr(get(n.Value()))
		if !v.known {
			panic(unsupported("this expression as the value of the option %s", name))
		}
		options[name] = optionOf(v)
	}
	return options
}

func optionOf(v value) Option {
	switch val := v.val.(type) {
	case nil:
		return Option{Null: true}
	case []any:
		var option Option
		for _, e := range each(val, v.typ.elem.constant) {
			if len(e.typ.fields) != 2 {
				option.List = append(option.List, optionOf(e).Text)
				continue
			}
			if option.Pairs == nil {
				option.Pairs = map[string]string{}
			}
			option.Pairs[optionOf(e.field(0)).Text] = optionOf(e.field(1)).Text
		}
		return option
	case map[string]any:
		panic(unsupported("a STRUCT as the value of an option"))
	case time.Time:
		if v.typ.kind == kindTimestamp {
			return Option{Text: val.Format(time.RFC3339Nano)}
		}
	}
	return Option{Text: toText(v.val, v.typ.kind)}
}

const maxClusteringColumns = 4

func (r *renderer) layout(ddl *DDL, partitionBy, clusterBy []gsql.ResolvedExprNode) {
	if len(partitionBy) > 1 {
		panic(invalid("Only a single PARTITION BY expression is supported but found %d", len(partitionBy)))
	}
	if len(partitionBy) == 1 && !r.partitioning(ddl, partitionBy[0]) {
		panic(invalid("PARTITION BY expression must be a DATE column, DATE(<timestamp_column>), DATE(<datetime_column>), " +
			"DATETIME_TRUNC(<datetime_column>, DAY/HOUR/MONTH/YEAR), TIMESTAMP_TRUNC(<timestamp_column>, DAY/HOUR/MONTH/YEAR), " +
			"DATE_TRUNC(<date_column>, MONTH/YEAR), or RANGE_BUCKET(<int64_column>, GENERATE_ARRAY(<int64_value>, <int64_value>[, <int64_value>]))"))
	}
	if len(clusterBy) > maxClusteringColumns {
		panic(invalid("%d clustering fields specified, exceeding the limit of %d", len(clusterBy), maxClusteringColumns))
	}
	if len(clusterBy) > 0 {
		ddl.Clustering = &bq.Clustering{Fields: each(clusterBy, func(node gsql.ResolvedExprNode) string {
			name, kind := plainColumn(node)
			switch kind {
			case "":
				panic(invalid("CLUSTER BY expression must be a top-level column"))
			case kindFloat, kindBytes, kindTime, kindJSON, kindInterval, kindArray, kindStruct:
				panic(invalid("Field %s has type %s, which is not supported for clustering", name, kind))
			}
			return name
		})}
	}
}

func plainColumn(node gsql.ResolvedExprNode) (string, typeKind) {
	ref, ok := node.(*gsql.ResolvedColumnRef)
	if !ok {
		return "", ""
	}
	c := get(ref.Column())
	return get(c.Name()), typeOfColumn(c).kind
}

// partitioning reads a PARTITION BY expression, and reports whether BigQuery allows it.
func (r *renderer) partitioning(ddl *DDL, node gsql.ResolvedExprNode) bool {
	function, args := callOf(node)
	if len(args) > 0 {
		node = args[0]
	}
	name, kind := plainColumn(node)
	unit := "DAY"
	switch {
	case function == "" && kind == kindDate:
	case function == "date" && len(args) == 1 && (kind == kindTimestamp || kind == kindDatetime):
	case strings.HasSuffix(function, "_trunc") && len(args) == 2 && (kind == kindDate || kind == kindTimestamp || kind == kindDatetime):
		unit, _ = r.expr(args[1]).val.(string)
	case function == "range_bucket" && kind == kindInt:
		generator, bounds := callOf(args[1])
		if generator != "generate_array" {
			return false
		}
		numbers := append(each(bounds, func(b gsql.ResolvedExprNode) int64 {
			n, ok := r.expr(b).val.(int64)
			if !ok {
				panic(invalid("The bounds of range partitioning must be INT64 constants"))
			}
			return n
		}), 1)
		ddl.RangePartitioning = &bq.RangePartitioning{Field: name, Range: &bq.RangePartitioningRange{
			Start: numbers[0], End: numbers[1], Interval: numbers[2], ForceSendFields: []string{"Start", "End"},
		}}
		return true
	default:
		return false
	}
	ddl.TimePartitioning = &bq.TimePartitioning{Type: unit, Field: name}
	return unit == "HOUR" || unit == "DAY" || unit == "MONTH" || unit == "YEAR"
}

func (r *renderer) alter(kind Kind, n *gsql.ResolvedAlterObjectStmt) *Statement {
	return &Statement{Kind: kind, DDL: &DDL{
		Path: splitPath(get(n.NamePath())), IfExists: get(n.IsIfExists()), Actions: each(get(n.AlterActionList()), r.action),
	}}
}

func (r *renderer) action(node gsql.ResolvedAlterActionNode) Action {
	switch n := node.(type) {
	case *gsql.ResolvedAddColumnAction:
		f := r.columnDefinition(get(n.ColumnDefinition()))
		return Action{Kind: AddColumn, Column: f.Name, Field: f, IfNotExists: get(n.IsIfNotExists())}
	case *gsql.ResolvedDropColumnAction:
		return Action{Kind: DropColumn, Column: get(n.Name()), IfExists: get(n.IsIfExists())}
	case *gsql.ResolvedRenameColumnAction:
		return Action{Kind: RenameColumn, Column: get(n.Name()), NewName: get(n.NewName()), IfExists: get(n.IsIfExists())}
	case *gsql.ResolvedAlterColumnSetDataTypeAction:
		f := typeOf(get(n.UpdatedType())).field(get(n.Column()))
		r.annotate(f, get(n.UpdatedAnnotations()), f.Mode == "REPEATED")
		setTypeParameters(f, get(n.UpdatedTypeParameters()))
		return Action{Kind: SetColumnType, Column: f.Name, Field: f, IfExists: get(n.IsIfExists())}
	case *gsql.ResolvedAlterColumnOptionsAction:
		return Action{Kind: SetColumnOptions, Column: get(n.Column()), Options: r.optionList(get(n.OptionList())), IfExists: get(n.IsIfExists())}
	case *gsql.ResolvedAlterColumnDropNotNullAction:
		return Action{Kind: DropNotNull, Column: get(n.Column()), IfExists: get(n.IsIfExists())}
	case *gsql.ResolvedRenameToAction:
		return Action{Kind: RenameTo, NewName: splitPath(get(n.NewPath())).String()}
	case *gsql.ResolvedSetOptionsAction:
		return Action{Kind: SetOptions, Options: r.optionList(get(n.OptionList()))}
	}
	panic(unsupportedNode(node))
}
