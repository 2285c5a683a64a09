# .ci/run builds and runs the bundle that this plan writes.

mock_provider "google" {
  source = "./tests/mocks"
}

run "bundle" {
  command = plan

  variables {
    config_file      = "example/freshet.yaml"
    config_variables = { PROJECT_ID = "acme-data" }
    alert_emails     = ["data@example.com"]
    gcloud           = "false"
  }

  assert {
    condition     = [for name in keys(local.bundle) : name if !strcontains(name, "/")] == ["function.go", "go.mod", "go.sum"]
    error_message = "The buildpack wants go.mod and exactly one package at the root."
  }
  assert {
    condition     = !anytrue([for name in keys(local.bundle) : can(regex("sandbox/|/cmd/|_test\\.go", name))])
    error_message = "The bundle must hold no sandbox, command or test."
  }
}
