mock_provider "google" {}

run "plans" {
  command = plan

  variables {
    config_variables = { PROJECT_ID = "acme-data" }
    alert_emails     = ["data@example.com"]
  }

  assert {
    condition     = output.freshet.landing_bucket == "gs://acme-data-landing"
    error_message = "The example's bucket must come from its freshet.yaml."
  }
}
