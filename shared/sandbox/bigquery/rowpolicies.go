package bigquery

import (
	"net/http"
	"slices"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

// Row access policies are kept and listed. They filter nothing, because the sandbox has no accounts.

func (s *Server) listRowPolicies(r *http.Request) (*bq.ListRowAccessPoliciesResponse, error) {
	t, err := s.head.Load().table(requestedTable(r))
	if err != nil {
		return nil, err
	}
	return &bq.ListRowAccessPoliciesResponse{RowAccessPolicies: t.RowPolicies}, nil
}

func (s *Server) insertRowPolicy(r *http.Request) (*bq.RowAccessPolicy, error) {
	policy, err := readBody[bq.RowAccessPolicy](r)
	if err != nil {
		return nil, err
	}
	if policy.RowAccessPolicyReference == nil || policy.FilterPredicate == "" {
		return nil, fault.Invalid.Errorf("A row access policy needs rowAccessPolicyReference and filterPredicate")
	}
	return policy, s.changeRowPolicy(r, policy.RowAccessPolicyReference.PolicyId, func(t *table, at int) error {
		if at >= 0 {
			return fault.Duplicate.Errorf("Already Exists: Row access policy %s", policy.RowAccessPolicyReference.PolicyId)
		}
		t.RowPolicies = append(t.RowPolicies, policy)
		return nil
	})
}

func (s *Server) deleteRowPolicy(r *http.Request) (*noContent, error) {
	return nil, s.changeRowPolicy(r, r.PathValue("policyId"), func(t *table, at int) error {
		switch {
		case at < 0:
			return fault.NotFound.Errorf("Not found: Row access policy %s", r.PathValue("policyId"))
		case len(t.RowPolicies) == 1 && !isSet(r, "force"):
			return fault.Invalid.Errorf("Deleting the last row access policy would open the table to all its readers; set force")
		}
		t.RowPolicies = slices.Delete(t.RowPolicies, at, at+1)
		return nil
	})
}

// changeRowPolicy hands change a copy of the table, and the index of the named policy or -1.
func (s *Server) changeRowPolicy(r *http.Request, name string, change func(t *table, at int) error) error {
	return s.write(r.Context(), func(tx *session) error {
		old, err := tx.next.table(requestedTable(r))
		if err != nil {
			return err
		}
		t := old.clone()
		t.RowPolicies = slices.Clone(old.RowPolicies)
		at := slices.IndexFunc(t.RowPolicies, func(p *bq.RowAccessPolicy) bool { return p.RowAccessPolicyReference.PolicyId == name })
		if err := change(t, at); err != nil {
			return err
		}
		tx.putTable(t)
		return nil
	})
}
