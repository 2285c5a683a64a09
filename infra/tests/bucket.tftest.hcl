# Existing landing buckets. The pairs of locations are those of Google's page on external tables.

mock_provider "google" {
  source = "./tests/mocks"
}

# Zipping takes most of a plan's time, and functions.tftest.hcl and bundle.tftest.hcl cover it.
mock_provider "archive" {}

variables {
  config_file     = "tests/fixtures/located.yaml"
  alert_emails    = ["data@example.com"]
  gcloud          = "false"
  existing_bucket = true
}

run "region_in_multi_region" {
  command = plan

  variables {
    config_variables = { LOCATION = "US" }
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "US-CENTRAL1", project_number = 1234 }
  }

  assert {
    condition     = google_cloudfunctions2_function.function["ingest"].event_trigger[0].trigger_region == "us-central1" && google_bigquery_dataset.pipeline["source"].location == "US"
    error_message = "The trigger must be where the bucket is, and the datasets where they are configured."
  }
}

run "predefined_dual_region" {
  command = plan

  variables {
    config_variables = { LOCATION = "asia-northeast2" }
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "ASIA1", project_number = 1234 }
  }

  assert {
    condition     = google_cloudfunctions2_function.function["ingest"].event_trigger[0].trigger_region == "asia1" && google_bigquery_dataset.pipeline["source"].location == "asia-northeast2"
    error_message = "The trigger must be where the bucket is, and the datasets where they are configured."
  }
}

run "configurable_dual_region" {
  command = plan

  variables {
    config_variables = { LOCATION = "europe-west4" }
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "EU", project_number = 1234, custom_placement_config = [{ data_locations = ["EUROPE-WEST3", "EUROPE-WEST4"] }] }
  }

  assert {
    condition     = google_cloudfunctions2_function.function["ingest"].event_trigger[0].trigger_region == "eu" && google_bigquery_dataset.pipeline["source"].location == "europe-west4"
    error_message = "The trigger must be where the bucket is, and the datasets where they are configured."
  }
}

run "other_region_in_multi_region" {
  command = plan

  variables {
    config_variables = { LOCATION = "US" }
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "US-EAST1", project_number = 1234 }
  }

  expect_failures = [data.google_storage_bucket.existing]
}

run "multi_region_for_regional_datasets" {
  command = plan

  variables {
    config_variables = { LOCATION = "us-central1" }
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "US", project_number = 1234 }
  }

  expect_failures = [data.google_storage_bucket.existing]
}

run "other_project_with_a_trigger" {
  command = plan

  variables {
    config_variables = { LOCATION = "US" }
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "US", project_number = 9999 }
  }

  expect_failures = [data.google_storage_bucket.existing]
}

run "other_project_by_sweep_only" {
  command = plan

  variables {
    config_variables = { LOCATION = "US" }
    sweep_only       = true
  }
  override_data {
    target = data.google_storage_bucket.existing[0]
    values = { location = "US", project_number = 9999 }
  }

  assert {
    condition     = keys(google_cloudfunctions2_function.function) == ["backup", "merge", "watchdog"] && keys(terraform_data.subscription) == ["merge"]
    error_message = "There must be no Ingest and no storage trigger."
  }
  assert {
    condition     = !anytrue([for grant in output.grants : strcontains(grant.member, "ingest") || strcontains(grant.member, "gs-project-accounts")]) && !contains(keys(google_service_account.account), "ingest")
    error_message = "Neither Ingest nor Cloud Storage's agent may be granted anything."
  }
  assert {
    condition     = toset([for g in google_storage_bucket_iam_member.grant : g.role if g.bucket == "acme-landing" && strcontains(g.member, "merge")]) == toset(["roles/storage.bucketViewer", "roles/storage.objectViewer"])
    error_message = "Merge must be able to read the bucket."
  }
  assert {
    condition     = google_cloudfunctions2_function.function["merge"].labels.freshet_sweep_only == "true"
    error_message = "`freshet doctor` must be told not to look for Ingest."
  }
}
