mock_provider "google" {
  source = "./tests/mocks"
}

# Zipping takes most of a plan's time, and functions.tftest.hcl and bundle.tftest.hcl cover it.
mock_provider "archive" {}

variables {
  config_file  = "tests/fixtures/minimal.yaml"
  alert_emails = ["data@example.com"]
  gcloud       = "false"
}

run "defaults" {
  command = plan

  assert {
    condition = jsondecode(file("tests/fixtures/minimal.expected.json")) == jsondecode(jsonencode({
      variables = local.variables, wake_topic = google_pubsub_topic.wake.name, timezone = local.timezone, seconds = local.seconds
      datasets  = keys(google_bigquery_dataset.pipeline), prefixes = { for name, source in local.sources : name => source.prefix }, backups = local.backups
    }))
    error_message = "The defaults must be those of shared/config."
  }
  assert {
    condition = (
      google_cloud_scheduler_job.sweep.schedule == "*/15 * * * *" && google_cloud_scheduler_job.call["backup"].schedule == "0 */1 * * *" &&
      google_cloud_scheduler_job.call["watchdog"].schedule == "*/15 * * * *"
    )
    error_message = "The default schedules are wrong."
  }
  assert {
    condition     = google_cloudfunctions2_function.function["ingest"].event_trigger[0].trigger_region == "us"
    error_message = "The trigger of a multi-region bucket must be in that multi-region."
  }
  assert {
    condition = 0 == sum([
      length(google_pubsub_subscription.landing), length([for grant in local.agent_grants : grant if grant.kind != "project"]), length(google_project_iam_member.doctor),
      length(google_secret_manager_secret_iam_member.webhook), length([for key in keys(local.grants) : key if strcontains(key, "transfer")]),
    ])
    error_message = "Nothing may be granted for topics, operators, a webhook or backups that are not configured."
  }
  assert {
    condition     = length(google_pubsub_topic.commits) == 0
    error_message = "Without publish_to there is no topic for commits."
  }
}

run "existing_bucket_and_dataset" {
  command = plan

  variables {
    existing_bucket   = true
    existing_datasets = ["lake"]
    name              = "sales-feed"
    sizes             = { ingest = { memory = "4Gi" } }
  }

  assert {
    condition     = length(google_storage_bucket.landing) == 0 && keys(google_bigquery_dataset.pipeline) == ["lake_work", "source"]
    error_message = "What exists must not be created."
  }
  assert {
    condition = (
      contains(keys(google_bigquery_dataset_iam_member.grant), "merge roles/bigquery.dataEditor dataset acme-data.lake") &&
      contains(keys(google_storage_bucket_iam_member.grant), "ingest roles/storage.objectViewer bucket acme-landing")
    )
    error_message = "What exists must still get its grants."
  }
  assert {
    condition = (
      google_cloudfunctions2_function.function["ingest"].name == "sales-feed-ingest" &&
      google_project_iam_custom_role.role["acme-data/jobReader"].role_id == "sales_feed_jobReader"
    )
    error_message = "The name must reach the functions and the custom roles."
  }
  assert {
    condition     = [for s in google_cloudfunctions2_function.function["ingest"].service_config : [s.available_memory, s.max_instance_count]] == [["4Gi", 20]]
    error_message = "A size must override only what it names."
  }
}

run "nobody_to_alert" {
  command = plan

  variables {
    alert_emails = []
  }

  expect_failures = [check.alerts_reach_someone]
}

run "url_instead_of_secret" {
  command = plan

  variables {
    webhook_secret = "https://hooks.example.com/1"
  }

  expect_failures = [var.webhook_secret]
}

run "public_operator" {
  command = plan

  variables {
    operators = ["allUsers"]
  }

  expect_failures = [var.operators]
}

run "sound_settings" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/totals.sql" }
  }
}

run "unset_variable" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/totals.sql" }
  }

  expect_failures = [terraform_data.config]
}

run "one_bucket_for_both" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-landing", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/totals.sql" }
  }

  expect_failures = [terraform_data.config]
}

run "timeout_that_does_not_nest" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m1s", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/totals.sql" }
  }

  expect_failures = [terraform_data.config]
}

run "schedule_that_cron_cannot_keep" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "45m", TOPIC = "sales", SQL = "full/marts/totals.sql" }
  }

  expect_failures = [terraform_data.config]
}

run "source_on_the_wake_topic" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "freshet-merge", SQL = "full/marts/totals.sql" }
  }

  expect_failures = [terraform_data.config]
}

run "missing_sql" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/absent.sql" }
  }

  expect_failures = [data.archive_file.bundle]
}

run "sql_that_terraform_would_alter" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "sales", SQL = "decomposed.sql" }
  }

  expect_failures = [data.archive_file.bundle]
}

run "name_defined_twice" {
  command = plan

  variables {
    config_file = "tests/fixtures/including.yaml"
  }

  expect_failures = [terraform_data.config]
}

run "pattern_without_files" {
  command = plan

  variables {
    config_file = "tests/fixtures/including_nothing.yaml"
  }

  expect_failures = [terraform_data.config]
}

run "commits_on_a_sources_topic" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/totals.sql", PUBLISH = "sales" }
  }

  expect_failures = [terraform_data.config]
}

run "existing_topic_for_commits" {
  command = plan

  variables {
    config_file      = "tests/fixtures/settable.yaml"
    config_variables = { WORK = "acme-work", TIMEOUT = "9m", SWEEP = "30m", TOPIC = "sales", SQL = "full/marts/totals.sql" }
    existing_topics  = ["lake-ready"]
  }

  assert {
    condition     = length(google_pubsub_topic.commits) == 0 && contains(keys(google_pubsub_topic_iam_member.grant), "merge roles/pubsub.publisher topic lake-ready")
    error_message = "A topic that exists must not be created, and must still get its grant."
  }
}

run "scheduled_backup_without_overwrite" {
  command = plan

  variables {
    config_file = "tests/fixtures/undecided.yaml"
  }

  expect_failures = [terraform_data.config]

  assert {
    condition     = join(" ", local.undecided_backups) == "absent blank"
    error_message = "A backup must state overwrite when it has a schedule, and only then."
  }
}
