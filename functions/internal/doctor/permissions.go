package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/datacatalog/v1"

	"github.com/freshet-data/freshet/infra"
	"github.com/freshet-data/freshet/shared/schema"
)

// policy is an IAM policy, for which each of Google's clients has a type of its own.
type policy struct{ Bindings []binding }

type binding struct {
	Role      string
	Members   []string
	Condition struct{ Expression string }
}

func asPolicy[T json.Marshaler](reply T, err error) (p policy, _ error) {
	if err != nil {
		return p, err
	}
	data, err := reply.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	return p, err
}

// wider lists the everyday roles that hold all of another.
var wider = map[string][]string{
	"roles/storage.objectViewer":    {"roles/storage.objectUser", "roles/storage.objectAdmin", "roles/storage.admin"},
	"roles/storage.objectUser":      {"roles/storage.objectAdmin", "roles/storage.admin"},
	"roles/storage.bucketViewer":    {"roles/storage.legacyBucketReader", "roles/storage.admin"},
	"roles/bigquery.metadataViewer": {"roles/bigquery.dataViewer", "roles/bigquery.dataEditor", "roles/bigquery.dataOwner"},
	"roles/bigquery.dataViewer":     {"roles/bigquery.dataEditor", "roles/bigquery.dataOwner"},
	"roles/bigquery.dataEditor":     {"roles/bigquery.dataOwner"},
	"roles/bigquery.jobUser":        {"roles/bigquery.user"},
	"roles/datacatalog.viewer":      {"roles/datacatalog.categoryAdmin", "roles/datacatalog.admin"},
}

var tooWide = []string{"roles/owner", "roles/editor", "roles/bigquery.admin"}

// allows reports whether the member has the role, outright or under the given condition.
func (p policy) allows(member, role, condition string) bool {
	return slices.ContainsFunc(p.Bindings, func(b binding) bool {
		return (b.Role == role || slices.Contains(wider[role], b.Role)) && slices.Contains(b.Members, member) &&
			(b.Condition.Expression == "" || b.Condition.Expression == condition)
	})
}

type policyResult struct {
	policy
	err error
}

func (e *exam) policyOf(ctx context.Context, r infra.Resource) (policy, error) {
	result, known := e.policies[r.String()]
	if !known {
		result.policy, result.err = e.admin.policyOf(ctx, r)
		e.policies[r.String()] = result
	}
	return result.policy, result.err
}

// withConditions is the policy version that shows conditional grants as they are.
const withConditions = 3

func (a *Admin) policyOf(ctx context.Context, r infra.Resource) (policy, error) {
	switch r.Kind {
	case infra.Project:
		request := &cloudresourcemanager.GetIamPolicyRequest{Options: &cloudresourcemanager.GetPolicyOptions{RequestedPolicyVersion: withConditions}}
		return asPolicy(a.projects.Projects.GetIamPolicy(r.ID, request).Context(ctx).Do())
	case infra.Bucket:
		return asPolicy(a.storage.Buckets.GetIamPolicy(r.ID).OptionsRequestedPolicyVersion(withConditions).Context(ctx).Do())
	case infra.Topic:
		return asPolicy(a.pubSub.Projects.Topics.GetIamPolicy("projects/" + r.Project + "/topics/" + r.ID).Context(ctx).Do())
	case infra.Tag:
		return asPolicy(a.catalog.Projects.Locations.Taxonomies.PolicyTags.GetIamPolicy(r.ID, &datacatalog.GetIamPolicyRequest{}).Context(ctx).Do())
	case infra.Taxonomy:
		return asPolicy(a.catalog.Projects.Locations.Taxonomies.GetIamPolicy(r.ID, &datacatalog.GetIamPolicyRequest{}).Context(ctx).Do())
	case infra.Table:
		dataset, table, _ := strings.Cut(r.ID, ".")
		name := fmt.Sprintf("projects/%s/datasets/%s/tables/%s", r.Project, dataset, table)
		return asPolicy(a.bigQuery.Tables.GetIamPolicy(name, &bq.GetIamPolicyRequest{}).Context(ctx).Do())
	}
	dataset, err := a.bigQuery.Datasets.Get(r.Project, r.ID).Context(ctx).Do()
	if err != nil {
		return policy{}, err
	}
	oldNames := map[string]string{"READER": "roles/bigquery.dataViewer", "WRITER": "roles/bigquery.dataEditor", "OWNER": "roles/bigquery.dataOwner"}
	var p policy
	for _, entry := range dataset.Access {
		p.Bindings = append(p.Bindings, binding{Role: cmp.Or(oldNames[entry.Role], entry.Role), Members: []string{"serviceAccount:" + entry.UserByEmail, entry.IamMember}})
	}
	return p, nil
}

func projectResource(id string) infra.Resource {
	return infra.Resource{Kind: infra.Project, Project: id, ID: id}
}

func (e *exam) projectAllows(ctx context.Context, project, member, role string) bool {
	p, err := e.policyOf(ctx, projectResource(project))
	return err == nil && p.allows(member, role, "")
}

// permissions looks for each of the module's grants, on its resource or on the project. It does
// not see what comes through a group, a folder or the organization.
func (e *exam) permissions(ctx context.Context) {
	grants := slices.DeleteFunc(infra.Grants(e.cfg), func(g infra.Grant) bool { return e.sweepOnly && g.Holder == "ingest" })
	for len(grants) > 0 {
		holder := grants[0].Holder
		end := slices.IndexFunc(grants, func(g infra.Grant) bool { return g.Holder != holder })
		if end < 0 {
			end = len(grants)
		}
		e.account(ctx, holder, grants[:end])
		grants = grants[end:]
	}
}

// addressOf takes the holder of a grant.
func (e *exam) addressOf(holder string) string {
	if address, named := strings.CutPrefix(holder, "serviceAccount:"); named {
		return address
	}
	return cmp.Or(e.accounts[holder], fmt.Sprintf("%s-%s@%s.iam.gserviceaccount.com", e.name, holder, e.cfg.Project))
}

func (e *exam) account(ctx context.Context, holder string, grants []infra.Grant) {
	address := e.addressOf(holder)
	member := "serviceAccount:" + address
	s := e.about(Permissions, strings.Split(address, "@")[0])
	for _, grant := range grants {
		role := grant.Role.In(grant.On.Project, e.name)
		if e.projectAllows(ctx, grant.On.Project, member, role) {
			continue
		}
		if p, err := e.policyOf(ctx, grant.On); s.read(err, "the policy of "+grant.On.String(), apply) {
			s.require(p.allows(member, role, grant.Condition()), grantCommand(grant, member, role), "it lacks %s on %s, to %s", grant.Role, grant.On, grant.Why)
		}
	}
	if p, err := e.policyOf(ctx, projectResource(e.cfg.Project)); s.read(err, "the policy of project "+e.cfg.Project, apply) {
		for _, role := range tooWide {
			s.require(!p.allows(member, role, ""), fmt.Sprintf("gcloud projects remove-iam-policy-binding %s --member=%s --role=%s", e.cfg.Project, member, role),
				"it has %s, which is far more than it needs", role)
		}
	}
	s.done("has its %d grants", len(grants))
}

func grantCommand(grant infra.Grant, member, role string) string {
	on, flags := grant.On, fmt.Sprintf("--member=%s --role=%s", member, role)
	switch on.Kind {
	case infra.Project:
		return fmt.Sprintf("gcloud projects add-iam-policy-binding %s %s --condition=None", on.ID, flags)
	case infra.Bucket:
		condition := "None"
		if grant.Folder != "" {
			condition = fmt.Sprintf("'title=Only %s,expression=%s'", grant.Folder, grant.Condition())
		}
		return fmt.Sprintf("gcloud storage buckets add-iam-policy-binding gs://%s %s --condition=%s", on.ID, flags, condition)
	case infra.Topic:
		return fmt.Sprintf("gcloud pubsub topics add-iam-policy-binding %s --project=%s %s", on.ID, on.Project, flags)
	case infra.Table:
		return fmt.Sprintf("GRANT %s ON TABLE %s TO %q", schema.Quote(role), schema.Quote(on.Project+"."+on.ID), member)
	}
	return fmt.Sprintf("GRANT %s ON SCHEMA %s TO %q", schema.Quote(role), schema.Quote(on.Project+"."+on.ID), member)
}
