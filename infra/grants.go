// Package infra gives Go the grants and the location rules of the Terraform module in this folder.
package infra

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/schema"
)

//go:embed grants.yaml
var policyText []byte

type policyFile struct {
	CustomRoles map[Role][]string `yaml:"custom_roles"`
	Grants      []struct {
		Scope, Folder, Why string
		Role               Role
		Accounts           []string
	}
}

var policy = decode[policyFile](policyText)

func decode[T any](text []byte) (file T) {
	if err := yaml.Unmarshal(text, &file); err != nil {
		panic(err) // The files are embedded, and every test reads them.
	}
	return file
}

// Role is a predefined role's full name, or a custom role's short one.
type Role string

// Permissions lists what a custom role allows. It is nil for a predefined role.
func (r Role) Permissions() []string { return policy.CustomRoles[r] }

// In is the role's name in a project's policies, for a deployment with the given name.
func (r Role) In(project, deployment string) string {
	if r.Permissions() == nil {
		return string(r)
	}
	return fmt.Sprintf("projects/%s/roles/%s_%s", project, strings.ReplaceAll(deployment, "-", "_"), r)
}

// Kind is a type of resource.
type Kind string

// The kinds of resource that grants are made on.
const (
	Project  Kind = "project"
	Bucket   Kind = "bucket"
	Topic    Kind = "topic"
	Dataset  Kind = "dataset"
	Table    Kind = "table"
	Tag      Kind = "tag"
	Taxonomy Kind = "taxonomy"
)

// Resource is something with an IAM policy. A table's ID is dataset.name, and that of a tag or a taxonomy its resource name.
type Resource struct {
	Kind        Kind
	Project, ID string
}

func (r Resource) String() string {
	if r.Kind == Dataset || r.Kind == Table {
		return fmt.Sprintf("%s %s.%s", r.Kind, r.Project, r.ID)
	}
	return fmt.Sprintf("%s %s", r.Kind, r.ID)
}

// Grant is a role on a resource.
type Grant struct {
	// Holder is one of the module's accounts, such as merge, or an IAM member.
	Holder string
	Role   Role
	On     Resource
	// Folder limits the grant to part of a bucket.
	Folder string
	Why    string
}

// String is the grant's key in Terraform.
func (g Grant) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", g.Holder, g.Role, g.On, g.Folder))
}

// Condition is the IAM condition that limits the grant to its folder, if it has one.
func (g Grant) Condition() string {
	if g.Folder == "" {
		return ""
	}
	return fmt.Sprintf(`resource.name.startsWith("projects/_/buckets/%s/objects/%s")`, g.On.ID, g.Folder)
}

// Grants returns what the module grants for a configuration and its operators, in order of key.
func Grants(cfg *config.Config, operators ...string) []Grant { return expand(scopes(cfg), operators) }

// TagGrants returns what the pipeline's accounts need because a table has a policy tag. The module grants that for its policy_tags.
func TagGrants(cfg *config.Config, table schema.TableID, tag string) []Grant {
	taxonomy := TaxonomyOf(tag)
	onTag, byScope := Resource{Tag, taxonomy.Project, tag}, map[string][]scoped{}
	if slices.ContainsFunc(mart.NewGraph(cfg).Nodes, func(node *mart.Node) bool { return node.Table == table }) {
		byScope["policy_tags"] = []scoped{{Resource: onTag}}
	}
	if slices.ContainsFunc(cfg.SourceList(), func(source *config.Source) bool { return source.LakeID == table }) {
		byScope["taxonomies"] = []scoped{{Resource: taxonomy}}
		byScope["tagged_datasets"] = []scoped{{Resource: Resource{Dataset, cfg.Project, table.Dataset}}, {Resource: Resource{Dataset, cfg.Project, cfg.Datasets.Work}}}
	}
	for _, b := range cfg.Backups {
		if table.Project == cfg.Project && table.Dataset == b.From && strings.EqualFold(b.To.Location, cfg.Location) {
			byScope["copied_tags"] = append(byScope["copied_tags"], scoped{onTag, b.ServiceAccount})
		}
	}
	return expand(byScope, nil)
}

// TaxonomyOf takes a tag's resource name, projects/P/locations/L/taxonomies/T/policyTags/N.
func TaxonomyOf(tag string) Resource {
	name, _, _ := strings.Cut(tag, "/policyTags/")
	project, _, _ := strings.Cut(strings.TrimPrefix(name, "projects/"), "/")
	return Resource{Taxonomy, project, name}
}

func expand(byScope map[string][]scoped, operators []string) []Grant {
	var grants []Grant
	for _, rule := range policy.Grants {
		for _, target := range byScope[rule.Scope] {
			for _, account := range rule.Accounts {
				holders := []string{account}
				if account == "operator" {
					holders = operators
				} else if account == "transfer" && target.transferAccount != "" {
					holders = []string{"serviceAccount:" + target.transferAccount}
				}
				for _, holder := range holders {
					grants = append(grants, Grant{holder, rule.Role, target.Resource, rule.Folder, rule.Why})
				}
			}
		}
	}
	slices.SortStableFunc(grants, func(a, b Grant) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(grants, func(a, b Grant) bool { return a.String() == b.String() })
}

type scoped struct {
	Resource
	transferAccount string
}

func scopes(cfg *config.Config) map[string][]scoped {
	byScope := map[string][]scoped{}
	add := func(scope string, resource Resource, transferAccount string) {
		byScope[scope] = append(byScope[scope], scoped{resource, transferAccount})
	}
	own := func(scope string, kind Kind, id string) { add(scope, Resource{kind, cfg.Project, id}, "") }
	own("project", Project, cfg.Project)
	own("landing_bucket", Bucket, cfg.Bucket)
	own("work_bucket", Bucket, cfg.WorkBucket)
	own("wake_topic", Topic, cfg.WakeTopic)
	if cfg.PublishTo != "" {
		own("publish_topic", Topic, cfg.PublishTo)
	}
	for _, source := range cfg.Sources {
		own("source_datasets", Dataset, source.SourceID.Dataset)
		own("lake_datasets", Dataset, source.LakeID.Dataset)
		own("work_dataset", Dataset, cfg.Datasets.Work)
	}
	for _, mart := range cfg.Marts {
		own("mart_datasets", Dataset, mart.ID.Dataset)
	}
	for _, declared := range cfg.Declarations {
		add("declared_tables", Resource{Table, declared.ID.Project, declared.ID.String()}, "")
	}
	for _, b := range cfg.Backups {
		add("backup_projects", Resource{Project, b.To.Project, b.To.Project}, b.ServiceAccount)
		add("backup_sources", Resource{Dataset, cfg.Project, b.From}, b.ServiceAccount)
		add("backup_destinations", Resource{Dataset, b.To.Project, b.To.Dataset}, b.ServiceAccount)
	}
	return byScope
}
