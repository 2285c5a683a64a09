# Where the work bucket goes, and that it then stays there.

mock_provider "google" {
  source = "./tests/mocks"
}

# Zipping takes most of a plan's time, and functions.tftest.hcl and bundle.tftest.hcl cover it.
mock_provider "archive" {}

variables {
  config_file        = "tests/fixtures/located.yaml"
  config_variables   = { LOCATION = "US" }
  alert_emails       = ["data@example.com"]
  gcloud             = "echo"
  grant_wait_seconds = 0
  protect_data       = false
}

run "new_in_eu" {
  command = plan

  variables {
    config_variables = { LOCATION = "EU" }
  }

  assert {
    condition     = google_storage_bucket.work.location == "EUROPE-WEST4" && google_storage_bucket.work.soft_delete_policy[0].retention_duration_seconds == 0
    error_message = "A new work bucket must be in the matching single region, without soft delete."
  }
}

run "new_with_keys" {
  command = plan

  variables {
    kms_keys = { US = "projects/k/locations/us/keyRings/r/cryptoKeys/k", us-central1 = "projects/k/locations/us-central1/keyRings/r/cryptoKeys/k" }
  }

  assert {
    condition     = google_storage_bucket.work.location == "US-CENTRAL1" && google_storage_bucket.work.encryption[0].default_kms_key_name == var.kms_keys["us-central1"]
    error_message = "A new work bucket must have the key of its region."
  }
}

run "in_the_multi_region_with_keys" {
  plan_options {
    target = [google_storage_bucket.work]
  }

  variables {
    kms_keys = { US = "projects/k/locations/us/keyRings/r/cryptoKeys/k", us-central1 = "projects/k/locations/us-central1/keyRings/r/cryptoKeys/k" }
  }
  override_data {
    target = data.google_storage_buckets.work[0]
    values = { buckets = [{ name = "acme-work", location = "US", labels = {}, self_link = "", storage_class = "STANDARD" }] }
  }

  assert {
    condition     = google_storage_bucket.work.location == "US" && google_storage_bucket.work.encryption[0].default_kms_key_name == var.kms_keys.US
    error_message = "An existing work bucket must keep the key of its location."
  }
}

run "is_not_replaced" {
  command = plan

  assert {
    condition     = google_storage_bucket.work.location == "US"
    error_message = "An existing work bucket must stay where it is."
  }
}

run "does_not_follow_the_datasets" {
  command = plan

  variables {
    config_variables = { LOCATION = "EU" }
  }

  expect_failures = [google_storage_bucket.work]
}
