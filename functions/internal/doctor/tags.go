package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/freshet-data/freshet/infra"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// policyTags checks that the pipeline's accounts may read a table's tagged columns, and set its tags where they must.
func (e *exam) policyTags(ctx context.Context, t table) {
	s, tags := e.about(PolicyTags, t.id.String()), warehouse.PolicyTags(t.TableMetadata)
	checked := 0
	for _, tag := range tags {
		fix := fmt.Sprintf("add %q to the module's policy_tags, and %s", tag, apply)
		for _, grant := range infra.TagGrants(e.cfg, t.id, tag) {
			address := e.addressOf(grant.Holder)
			held, err := e.holds(ctx, "serviceAccount:"+address, grant)
			if checked++; serviceIsDisabled(err) {
				s.add(Problem, "the module has not enabled the Data Catalog API, so it has granted nothing for "+tag, fix)
			} else if s.read(err, "the policy of "+grant.On.String(), fix) {
				s.require(held, fix, "%s lacks %s on %s, to %s", strings.Split(address, "@")[0], grant.Role, grant.On, grant.Why)
			}
		}
	}
	if checked > 0 {
		s.done("the accounts have their %d grants", checked)
	}
}

// holds looks for a grant on its resource, and on all that this inherits from up to the project.
func (e *exam) holds(ctx context.Context, member string, grant infra.Grant) (bool, error) {
	role := grant.Role.In(grant.On.Project, e.name)
	if e.projectAllows(ctx, grant.On.Project, member, role) {
		return true, nil
	}
	for on := grant.On; ; {
		p, err := e.policyOf(ctx, on)
		if held := p.allows(member, role, ""); held || err != nil || on.Kind != infra.Tag {
			return held, err
		}
		tag, err := e.admin.catalog.Projects.Locations.Taxonomies.PolicyTags.Get(on.ID).Context(ctx).Do()
		if err != nil {
			return false, err
		}
		if on.ID = tag.ParentPolicyTag; on.ID == "" {
			on = infra.TaxonomyOf(grant.On.ID)
		}
	}
}
