package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
)

// Options say where a configuration will run.
type Options struct {
	// Getenv resolves ${NAME}.
	Getenv func(name string) string
	// Sandbox gives the project, the locations and the buckets defaults.
	Sandbox bool
}

// Load reads the file at path. When it has faults, the error is Problems and lists them all;
// the configuration is then still returned, for further checks only.
func Load(path string, options Options) (*Config, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, finding.WithRemedy(fmt.Errorf("%s does not exist", path),
			finding.Remedy{Text: "write one with {next}, or name another with --config", Next: finding.NewCommand("init")})
	} else if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return Parse(path, text, options)
}

// Parse is Load for text that has not been written to path.
func Parse(path string, text []byte, options Options) (*Config, error) {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	l := &loader{
		Config:  &Config{Path: path, Prices: DefaultPrices, positions: map[string]position{}},
		options: options, owners: map[string]string{}, knownKeys: map[reflect.Type]map[string]reflect.StructField{},
	}
	if parsed, err := l.document(path, text); err != nil {
		return nil, err
	} else if !parsed {
		return l.Config, l.problems
	}
	if err := l.include(); err != nil {
		return nil, err
	}
	l.pipeline()
	if l.tooManyProblems() {
		l.warn("", "only the first %d problems are listed", maxProblems)
	}
	l.Warnings = l.Warnings.Sorted()
	if len(l.problems) > 0 {
		return l.Config, l.problems.Sorted()
	}
	return l.Config, nil
}

// document decodes one file into the configuration. It reports false for text that is not YAML.
func (l *loader) document(path string, text []byte) (bool, error) {
	l.file = path
	if err := checkLength(path, text); err != nil {
		return false, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		l.syntaxError(err)
		return false, nil
	}
	if err := checkExpansion(path, &document); err != nil {
		return false, err
	}
	for _, root := range document.Content {
		l.decode(root, reflect.ValueOf(l.Config).Elem(), "")
	}
	return true, nil
}

// loader fills in defaults and gathers problems.
type loader struct {
	*Config
	// file is the one being decoded.
	file      string
	options   Options
	problems  Problems
	owners    map[string]string // The key that first claimed each name and table.
	knownKeys map[reflect.Type]map[string]reflect.StructField
	// defaults are the sound settings under that key, and inherited the keys of sources that they have filled.
	defaults  map[string]written
	inherited []string
}

func (l *loader) fail(key, format string, args ...any) {
	// A second message about one key only follows from the first.
	if !l.tooManyProblems() && !slices.ContainsFunc(l.problems, func(p Problem) bool { return p.Key == key && strings.Count(key, ".") != 1 }) {
		l.problems = append(l.problems, l.ProblemAt(key, format+l.originOf(key), args...))
	}
}

func (l *loader) warn(key, format string, args ...any) {
	l.Warnings = append(l.Warnings, l.ProblemAt(key, format, args...))
}

var yamlFault = regexp.MustCompile(`(?s)line (\d+): (.*)`)

func (l *loader) syntaxError(err error) {
	line, message := 1, err.Error()
	if parts := yamlFault.FindStringSubmatch(message); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		message = parts[2]
	}
	l.problems = append(l.problems, Problem{File: l.file, Line: line,
		Message: "not valid YAML: " + message + "; indent with spaces, and quote values that start with * or hold ${...} or a colon"})
}

func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Beside resolves a path that the configuration gives relative to itself.
func (c *Config) Beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

func (l *loader) readBeside(path string) ([]byte, error) { return readText(l.Beside(path)) }

// place is a setting that a deployment must give and the sandbox need not.
type place struct {
	value    *string
	fallback string
	pattern  *regexp.Regexp
	meaning  string
}

var (
	projectID    = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
	locationName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	bucketName   = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
	topicName    = regexp.MustCompile(`^[A-Za-z][\w.~-]{2,254}$`)
	datasetName  = regexp.MustCompile(`^\w+$`)
	itemName     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,62}$`)
)

func (l *loader) places() map[string]place {
	const aBucket = "a bucket's name, without gs://"
	return map[string]place{
		"project":     {&l.Project, "sandbox", projectID, "a project id"},
		"location":    {&l.Location, "US", locationName, "a location such as asia-northeast1 or US"},
		"region":      {&l.Region, "us-central1", locationName, "a region such as asia-northeast1"},
		"bucket":      {&l.Bucket, "landing", bucketName, aBucket},
		"work_bucket": {&l.WorkBucket, "freshet-work", bucketName, aBucket},
	}
}

func (l *loader) pipeline() {
	places := l.places()
	for _, key := range slices.Sorted(maps.Keys(places)) {
		p := places[key]
		if *p.value == "" && !l.options.Sandbox {
			l.fail(key, "Google Cloud needs this setting; add it, with %s", p.meaning)
		}
		*p.value = cmp.Or(*p.value, p.fallback)
		l.matches(key, *p.value, p.pattern, p.meaning)
	}
	if l.Bucket == l.WorkBucket {
		l.fail("work_bucket", "Freshet's own files would raise events in the landing bucket; use a second bucket")
	}
	l.WakeTopic = cmp.Or(l.WakeTopic, "freshet-merge")
	l.matches("wake_topic", l.WakeTopic, topicName, "a topic's short name")
	l.checkPublishTo()
	lake := cmp.Or(l.Datasets.Lake, "lake")
	l.Datasets = Datasets{cmp.Or(l.Datasets.Source, "source"), lake, cmp.Or(l.Datasets.Mart, "mart"), cmp.Or(l.Datasets.Work, lake+"_work")}
	l.dataset("datasets.source", l.Datasets.Source)
	l.dataset("datasets.lake", l.Datasets.Lake)
	l.dataset("datasets.mart", l.Datasets.Mart)
	if l.Datasets.Work != lake+"_work" {
		l.dataset("datasets.work", l.Datasets.Work)
	}
	l.timing()

	if len(l.Sources)+len(l.Marts)+len(l.Backups) == 0 {
		l.warn("sources", "nothing is configured; add a source, or let the init command write one, with --from FILE")
	}
	if each(l.Sources, l.source); len(l.Sources) > 0 {
		l.claim("sources", "the table "+l.LoadsID().String())
	}
	each(l.Declarations, l.declaration)
	each(l.Marts, l.mart)
	if slices.Contains(l.datasetsWithReaders(), l.Datasets.Work) {
		l.fail("datasets.work", "%s also has tables that people read, who would then see every row of a scratch table; name a dataset of its own", l.Datasets.Work)
	}
	each(l.Backups, l.backup)
}

func (l *loader) checkPublishTo() {
	if l.PublishTo == "" {
		return
	}
	l.matches("publish_to", l.PublishTo, topicName, "a topic's short name")
	if l.PublishTo == l.WakeTopic || slices.ContainsFunc(l.SourceList(), func(s *Source) bool { return s.Topic == l.PublishTo }) {
		l.fail("publish_to", "Freshet reads %s itself, so each message would bring on another; choose another topic", l.PublishTo)
	}
}

func each[T any](items map[string]*T, visit func(string, *T)) {
	for _, name := range slices.Sorted(maps.Keys(items)) {
		visit(name, items[name])
	}
}

func (l *loader) timing() {
	fill := func(d *Duration, fallback time.Duration) { *d = cmp.Or(*d, Duration(fallback)) }
	fill(&l.Timeouts.Query, 30*time.Minute)
	fill(&l.Timeouts.Function, 9*time.Minute)
	fill(&l.Alerts.RemindEvery, day)
	fill(&l.Alerts.MergeGrace, 30*time.Minute)
	l.Alerts.Format = cmp.Or(l.Alerts.Format, SlackAlerts)

	if l.Timeouts.Function.Std() > 9*time.Minute {
		l.fail("timeouts.function", "%s does not nest: an event-driven function runs for at most 9m, inside its trigger's 10m deadline; write 9m or less (a job may run on, up to timeouts.query)", l.Timeouts.Function)
	}
	if l.Timeouts.Function.Std() < time.Second {
		l.fail("timeouts.function", "%s leaves no time for the waits inside a function; write 1s or more", l.Timeouts.Function)
	}
	if l.Timeouts.Query.Std() > 6*time.Hour {
		l.fail("timeouts.query", "%s does not nest: BigQuery ends a job after 6h; write 6h or less", l.Timeouts.Query)
	}
	schedule := func(key string, every *Duration, fallback time.Duration) {
		fill(every, fallback)
		minutes := every.Std()%time.Minute == 0 && time.Hour%every.Std() == 0
		hours := every.Std()%time.Hour == 0 && day%every.Std() == 0
		if !minutes && !hours {
			l.fail("schedules."+key, "cron cannot repeat every %s; use minutes that divide an hour, or hours that divide a day", *every)
		}
	}
	schedule("sweep", &l.Schedules.Sweep, 15*time.Minute)
	schedule("backup", &l.Schedules.Backup, time.Hour)
	schedule("watchdog", &l.Schedules.Watchdog, 15*time.Minute)
}

func (l *loader) matches(key, value string, pattern *regexp.Regexp, meaning string) {
	if !pattern.MatchString(value) {
		l.fail(key, "%q will not do; write %s", value, meaning)
	}
}

func (l *loader) dataset(key, name string) {
	l.matches(key, name, datasetName, "a dataset's name, in letters, digits and underscores")
}

func (l *loader) name(key, name string) {
	l.matches(key, name, itemName, "a name of up to 63 letters, digits and underscores that starts with a letter")
}

// claimName keeps the names that ref() resolves distinct.
func (l *loader) claimName(key, name string) { l.claim(key, "the name "+name) }

func (l *loader) claim(key, thing string) {
	if owner, taken := l.owners[thing]; taken {
		l.fail(key, "%s is already used by %s; choose another", thing, owner)
	}
	l.owners[thing] = key
}

// table resolves an optional dataset.name override and claims the table.
func (l *loader) table(key, override, dataset, name string) schema.TableID {
	id := schema.TableID{Project: l.Project, Dataset: dataset, Table: name}
	if override != "" {
		named, err := schema.ParseTableID(override, l.Project)
		switch {
		case err != nil:
			l.fail(key, "%v", err)
		case named.Project != l.Project:
			l.fail(key, "Freshet writes tables only in project %s; write dataset.name", l.Project)
		default:
			id = named
		}
	}
	l.claim(key, "the table "+id.String())
	return id
}
