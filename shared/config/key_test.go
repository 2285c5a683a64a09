package config

import "testing"

func TestWhichColumnOfAKeyIsRanged(t *testing.T) {
	const columns = "columns: [{name: tenant_id, type: INT64}, {name: order_id, type: INT64}, {name: line, type: INT64}, {name: code, type: STRING}]"
	for settings, want := range map[string]string{
		"key: [tenant_id, order_id]":                        "order_id",
		"key: [order_id, line]":                             "order_id",
		"key: [order_id, tenant_id], cluster_by: order_id":  "order_id",
		"key: [line, code]":                                 "line",
		"key: [code]":                                       "",
		"key: [order_id], null_keys: match":                 "",
		"key: [order_id], mode: latest, allow: [no_marker]": "",
	} {
		cfg, err := Parse("freshet.yaml", []byte("sources: {s: {"+columns+", "+settings+"}}"), Options{Sandbox: true})
		if err != nil {
			t.Fatal(err)
		}
		if got := cfg.Sources["s"].RangedKey(); got != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
