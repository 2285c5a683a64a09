package googlesql

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// analyzerMu guards the analyzer's shared handles, which are not safe for concurrent use.
var analyzerMu sync.Mutex

// The collector does not see the analyzer's garbage, and left alone falls ever further behind it.
const sessionsPerCollection = 200

var sessions int // guarded by analyzerMu

// dialect is what every analysis shares.
type dialect struct {
	language *gsql.LanguageOptions
	builtins *gsql.SimpleCatalog
}

var bigQueryDialect = sync.OnceValues(func() (d *dialect, err error) {
	defer catch(&err)
	check(gsql.Init())
	language := get(gsql.NewLanguageOptions())
	check(language.SetProductMode(gsql.ProductModeProductExternal))
	check(language.SetSupportsAllStatementKinds())
	for _, feature := range bigQueryFeatures {
		check(language.EnableLanguageFeature(feature))
	}
	check(language.EnableReservableKeyword("QUALIFY", true))
	check(language.EnableReservableKeyword("MATCH_RECOGNIZE", true))
	builtins := get(gsql.NewSimpleCatalog("builtins", nil))
	check(builtins.AddBuiltinFunctionsAndTypes(&gsql.BuiltinFunctionOptions{LanguageOptions: language}))
	addExtremeBy(builtins)
	return &dialect{language, builtins}, nil
})

// addExtremeBy declares MAX_BY and MIN_BY, which BigQuery adds to the open-source analyzer.
func addExtremeBy(catalog *gsql.SimpleCatalog) {
	result := get(gsql.NewFunctionArgumentType4(gsql.SignatureArgumentKindArgTypeAny1, -1))
	key := get(gsql.NewFunctionArgumentType4(gsql.SignatureArgumentKindArgTypeAny2, -1))
	signature := get(gsql.NewFunctionSignature3(result, []*gsql.FunctionArgumentType{result, key}, 0))
	for _, name := range []string{"max_by", "min_by"} {
		check(catalog.AddFunction(get(gsql.NewFunction4(name, "BigQuery", gsql.FunctionEnums_ModeAggregate, []*gsql.FunctionSignature{signature}))))
	}
}

// session owns the analyzer's objects for one call of the API. They live in the analyzer's
// own memory and are freed by finalizers, so each is held here for as long as it may be used.
type session struct {
	*dialect
	env        Env
	types      *gsql.TypeFactory
	held       []any
	lookups    map[string]lookup
	tables     []*Table // by the analyzer's serialization id
	views      map[*Table]*view
	parameters []parameter
}

type lookup struct {
	table *Table
	err   error
}

type view struct {
	query  *gsql.ResolvedQueryStmt // nil while it is being analysed
	schema []*bq.TableFieldSchema
}

func withSession[T any](env Env, work func(*session) T) (result T, err error) {
	analyzerMu.Lock()
	defer analyzerMu.Unlock()
	defer catch(&err)
	sessions++
	if sessions%sessionsPerCollection == 0 {
		go runtime.GC()
	}
	s := &session{dialect: get(bigQueryDialect()), env: env, lookups: map[string]lookup{}, views: map[*Table]*view{}}
	s.types = get(gsql.NewTypeFactory())
	s.parameters = each(env.Parameters, readParameter)
	result = work(s)
	runtime.KeepAlive(s)
	return result, nil
}

func hold[T any](s *session, handle T) T {
	s.held = append(s.held, handle)
	return handle
}

func (s *session) options() *gsql.AnalyzerOptions {
	options := hold(s, get(gsql.NewAnalyzerOptions(s.language)))
	check(options.SetErrorMessageMode(gsql.ErrorMessageModeErrorMessageOneLine))
	check(options.SetPruneUnusedColumns(true))
	// The default is America/Los_Angeles. The binding has no constructor; the zero zone is UTC.
	check(options.SetDefaultTimeZone(&gsql.TimeZone{}))
	for _, p := range s.parameters {
		if p.name == "" {
			check(options.SetParameterMode(gsql.ParameterModeParameterPositional))
			check(options.AddPositionalQueryParameter(p.typ.forAnalyzer(s.types)))
		} else if err := options.AddQueryParameter(p.name, p.typ.forAnalyzer(s.types)); err != nil {
			panic(invalid("Invalid query parameter: %v", err))
		}
	}
	return options
}

// analyze resolves a parsed statement.
func (s *session) analyze(statement *syntax) gsql.ResolvedStatementNode {
	catalog := s.catalogFor(statement.tables)
	out, err := gsql.AnalyzeStatementFromParserAST(statement.node.(gsql.ASTStatementNode), s.options(), statement.script.Text, catalog, s.types)
	if err != nil {
		panic(abort{s.explain(positioned(err, statement.script))})
	}
	return get(hold(s, out).ResolvedStatement())
}

// analyzeExpression resolves a text that must be one expression.
func (s *session) analyzeExpression(src Source, options *gsql.AnalyzerOptions) gsql.ResolvedExprNode {
	parsed, err := gsql.ParseExpression(src.Text, s.parserOptions())
	var catalog gsql.CatalogNode = s.builtins
	if err == nil { // otherwise the analyzer reports the same fault, with its position
		catalog = s.catalogFor(tablePaths(get(hold(s, parsed).Expression())))
	}
	out, err := gsql.AnalyzeExpression(src.Text, options, catalog, s.types)
	if err != nil {
		panic(abort{s.explain(positioned(err, src))})
	}
	return get(hold(s, out).ResolvedExpr())
}

var (
	tableNotFound = regexp.MustCompile(`^Table not found: (.*?)(;| \(|$)`)
	// bigQueryOnly matches the analyzer's complaints about what BigQuery adds to it.
	bigQueryOnly = regexp.MustCompile("(?i)^(" + strings.Join([]string{
		`Function not found: .?(ST_|CONTAINS_SUBSTR|SEARCH|COLLATE|TEXT_ANALYZE|BAG_OF_WORDS|TF_IDF)`,
		`Function not found: [^ ;]+\.`, // a user's function, or one in a namespace such as ML
		`(Table-valued function|Procedure) not found`,
		`Unrecognized name: (@@|_PARTITIONTIME|_PARTITIONDATE)`,
		`Unexpected keyword WITH$`, // SELECT WITH DIFFERENTIAL_PRIVACY
		`COLLATE is not supported`,
	}, "|") + ")")
)

// explain classifies an error of the analyzer.
func (s *session) explain(e *Error) error {
	if bigQueryOnly.MatchString(e.Message) {
		e.Reason, e.Message = Unsupported, unsupportedPrefix+e.Message
	}
	m := tableNotFound.FindStringSubmatch(e.Message)
	if m == nil {
		return e
	}
	name := strings.ReplaceAll(m[1], "`", "")
	if strings.HasSuffix(name, "*") {
		return unsupported("wildcard tables").err
	}
	if err := s.lookups[name].err; err != nil {
		return err
	}
	e.Reason, e.Message, e.Table = NotFound, "Table not found: "+name, splitPath([]string{name})
	return e
}

func splitPath(names []string) Path { return strings.Split(strings.Join(names, "."), ".") }

// find asks the caller's catalog. An error is kept until the analyzer misses that table.
func (s *session) find(path Path) *Table {
	found, ok := s.lookups[path.String()]
	if !ok && s.env.Catalog != nil {
		analyzerMu.Unlock()
		defer analyzerMu.Lock()
		found.table, found.err = s.env.Catalog.Table(path)
		s.lookups[path.String()] = found
	}
	if found.err != nil {
		return nil
	}
	return found.table
}

// catalogFor builds the analyzer's catalog for the names in one tree.
func (s *session) catalogFor(tables [][]string) gsql.CatalogNode {
	top := hold(s, get(gsql.NewSimpleCatalog("", s.types)))
	nested := map[string]*gsql.SimpleCatalog{}
	seen := map[string]*Table{}
	for _, names := range tables {
		table := s.find(splitPath(names))
		// The analyzer's catalog ignores case, and BigQuery's does not.
		key := strings.ToLower(strings.Join(names, "\x00"))
		if earlier, ok := seen[key]; ok {
			if (earlier == nil) != (table == nil) || table != nil && earlier.ID != table.ID {
				panic(unsupported("table names that differ only in case, as %s does", splitPath(names)))
			}
			continue
		}
		seen[key] = table
		if table == nil {
			continue
		}
		parent, last := top, len(names)-1
		for i, name := range names[:last] {
			prefix := strings.ToLower(strings.Join(names[:i+1], "\x00"))
			if nested[prefix] == nil {
				nested[prefix] = hold(s, get(gsql.NewSimpleCatalog(name, s.types)))
				check(parent.AddCatalog(nested[prefix]))
			}
			parent = nested[prefix]
		}
		check(parent.AddTable2(names[last], s.declareTable(table, splitPath(names))))
	}
	if s.env.Variables != nil {
		for _, v := range s.env.Variables.declared {
			null := hold(s, get(gsql.NewValueNull(v.typ.forAnalyzer(s.types))))
			check(top.AddConstant(hold(s, get(gsql.NewSimpleConstantCreate([]string{v.name}, null)))))
		}
	}
	return hold(s, get(gsql.NewMultiCatalogCreate("", []gsql.CatalogNode{top, s.builtins})))
}

func (s *session) declareTable(table *Table, path Path) *gsql.SimpleTable {
	schema := table.Schema
	if table.View != "" {
		schema = s.resolveView(table, path).schema
	}
	s.tables = append(s.tables, table)
	declared := hold(s, get(gsql.NewSimpleTable(path.String(), int64(len(s.tables)-1))))
	for i, f := range slices.Concat(schema, table.Pseudo) {
		pseudo := i >= len(schema)
		column := hold(s, get(gsql.NewSimpleColumn(path.String(), f.Name, typeOfField(f).forAnalyzer(s.types), pseudo, !pseudo)))
		if err := declared.AddColumn2(column, false); err != nil {
			panic(invalid("Invalid schema of %s: %v", path, err))
		}
	}
	return declared
}

func (s *session) tableOf(node gsql.TableNode) *Table {
	return s.tables[get(node.GetSerializationId())]
}

func (s *session) resolveView(table *Table, path Path) *view {
	if v := s.views[table]; v != nil {
		if v.query == nil {
			panic(invalid("View %s refers to itself", path))
		}
		return v
	}
	v := &view{}
	s.views[table] = v
	// A view sees neither the variables nor the parameters of the statement that reads it.
	variables, parameters := s.env.Variables, s.parameters
	s.env.Variables, s.parameters = nil, nil
	query, err := attempt(func() *gsql.ResolvedQueryStmt {
		query, ok := s.analyze(s.parseOne(Source{Text: table.View})).(*gsql.ResolvedQueryStmt)
		if !ok {
			panic(invalid("A view must be a query"))
		}
		return query
	})
	s.env.Variables, s.parameters = variables, parameters
	if e := (*Error)(nil); errors.As(err, &e) {
		e.Message, e.Line, e.Column = e.Error()+"; failed to parse view '"+path.String()+"'", 0, 0
	}
	check(err)
	v.query, v.schema = query, outputSchema(get(query.OutputColumnList()), get(query.IsValueTable()))
	return v
}
