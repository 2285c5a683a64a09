# Customer-managed keys, a VPC connector and labels.

mock_provider "google" {
  source = "./tests/mocks"
}

# Zipping takes most of a plan's time, and functions.tftest.hcl and bundle.tftest.hcl cover it.
mock_provider "archive" {}

override_data {
  target = data.google_project.project["acme-vault"]
  values = { number = "5678" }
}

variables {
  config_file  = "tests/fixtures/governed.yaml"
  alert_emails = ["data@example.com"]
  gcloud       = "false"
}

run "keys" {
  command = plan

  variables {
    kms_keys = {
      US          = "projects/acme-keys/locations/us/keyRings/ring/cryptoKeys/key"
      us-central1 = "projects/acme-keys/locations/us-central1/keyRings/ring/cryptoKeys/key"
      EU          = "projects/acme-keys/locations/europe/keyRings/ring/cryptoKeys/key"
    }
  }

  assert {
    condition = toset(flatten([
      google_storage_bucket.landing[0].encryption[0].default_kms_key_name,
      [for d in google_bigquery_dataset.pipeline : d.default_encryption_configuration[0].kms_key_name],
    ])) == toset([var.kms_keys.US]) && google_bigquery_dataset.backup["acme-vault.kept"].default_encryption_configuration[0].kms_key_name == var.kms_keys.EU
    error_message = "Buckets and datasets must have the key of their location."
  }
  assert {
    condition = toset(flatten([
      google_storage_bucket.source.encryption[0].default_kms_key_name, google_artifact_registry_repository.images.kms_key_name,
      google_pubsub_topic.wake.kms_key_name, google_pubsub_topic.dead_letters.kms_key_name, google_pubsub_topic.source["clicks"].kms_key_name,
      values(google_cloudfunctions2_function.function)[*].kms_key_name,
    ])) == toset([var.kms_keys["us-central1"]])
    error_message = "The functions, their source and images, and the topics must have the region's key."
  }
  assert {
    condition = toset([for g in terraform_data.shared_grant : join(" ", regex("^kms keys .*/locations/([^/]+)/.*serviceAccount:(.*)\\.iam.* --role=roles/cloudkms.cryptoKeyEncrypterDecrypter ", g.triggers_replace))
      if startswith(g.triggers_replace, "kms ")]) == toset([
      "us bq-1234@bigquery-encryption", "us service-1234@gs-project-accounts", "us service-1234@gcp-sa-eventarc", "europe bq-5678@bigquery-encryption",
      "us-central1 service-1234@gcf-admin-robot", "us-central1 service-1234@gcp-sa-artifactregistry", "us-central1 service-1234@gs-project-accounts",
      "us-central1 service-1234@serverless-robot-prod", "us-central1 service-1234@gcp-sa-eventarc", "us-central1 service-1234@gcp-sa-pubsub",
    ])
    error_message = "Each agent must be able to use its key, and must still be able to after a destroy."
  }
  assert {
    condition     = google_artifact_registry_repository.images.repository_id != "freshet" && google_artifact_registry_repository_iam_member.builder[0].repository == google_artifact_registry_repository.images.repository_id
    error_message = "A key must give the repository a new name, so that its grant and its images are made again."
  }
}

run "location_without_a_key" {
  command = plan

  variables {
    kms_keys = {
      US          = "projects/acme-keys/locations/us/keyRings/ring/cryptoKeys/key"
      us-central1 = "projects/acme-keys/locations/us-central1/keyRings/ring/cryptoKeys/key"
    }
  }

  expect_failures = [terraform_data.config]
}

run "connector_and_labels" {
  command = plan

  variables {
    vpc_connector = "projects/acme-net/locations/us-central1/connectors/egress"
    vpc_egress    = "ALL_TRAFFIC"
    labels        = { team = "data" }
  }

  assert {
    condition = alltrue([for f in google_cloudfunctions2_function.function :
      f.service_config[0].vpc_connector == var.vpc_connector && f.service_config[0].vpc_connector_egress_settings == "ALL_TRAFFIC"
    ])
    error_message = "Each function must use the connector."
  }
  assert {
    condition = alltrue([for labels in flatten([
      google_storage_bucket.landing[*].labels, google_storage_bucket.work.labels, google_storage_bucket.source.labels,
      values(google_bigquery_dataset.pipeline)[*].labels, values(google_bigquery_dataset.backup)[*].labels,
      google_pubsub_topic.wake.labels, google_pubsub_topic.dead_letters.labels, values(google_pubsub_topic.source)[*].labels,
      google_pubsub_subscription.dead_letters.labels, values(google_pubsub_subscription.landing)[*].labels,
      google_artifact_registry_repository.images.labels, values(google_cloudfunctions2_function.function)[*].labels,
      values(google_monitoring_alert_policy.log)[*].user_labels, values(google_monitoring_alert_policy.failing)[*].user_labels,
      google_monitoring_alert_policy.dead_letters.user_labels, google_monitoring_alert_policy.heartbeat.user_labels,
      values(google_monitoring_notification_channel.email)[*].user_labels,
    ]) : labels == tomap({ team = "data", managed_by = "freshet", freshet_pipeline = "freshet" })])
    error_message = "Everything that can have labels must have them."
  }
}

run "malformed_values" {
  command = plan

  variables {
    kms_keys      = { US = "projects/acme-keys/locations/us-central1/keyRings/ring/cryptoKeys/key" }
    vpc_connector = "egress"
    vpc_egress    = "all"
    labels        = { Team = "data" }
  }

  expect_failures = [var.kms_keys, var.vpc_connector, var.vpc_egress, var.labels]
}

run "reserved_label" {
  command = plan

  variables {
    labels = { freshet_sweep_only = "true" }
  }

  expect_failures = [var.labels]
}
