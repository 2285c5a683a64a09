mock_provider "google" {
  source = "./tests/mocks"
}

# Zipping takes most of a plan's time, and functions.tftest.hcl and bundle.tftest.hcl cover it.
mock_provider "archive" {}

variables {
  config_file      = "tests/fixtures/full/freshet.yaml"
  config_variables = { PROJECT_ID = "acme-data", STAGE = "prod", QUOTED = "say \"$${HI}\" \\\\ <b>", UNUSED = "private" }
  alert_emails     = ["data@example.com"]
  webhook_secret   = "hook"
  gcloud           = "false"
}

run "triggers_and_timeouts" {
  command = plan

  assert {
    condition = { for name, f in google_cloudfunctions2_function.function : name => f.build_config[0].entry_point } == {
      ingest = "Ingest", merge = "Merge", backup = "Backup", watchdog = "Watchdog"
    }
    error_message = "There must be a function for each target."
  }
  assert {
    condition = [for t in google_cloudfunctions2_function.function["ingest"].event_trigger : [
      t.event_type, t.trigger_region, t.retry_policy, one(t.event_filters).attribute, one(t.event_filters).value,
    ]] == [["google.cloud.storage.object.v1.finalized", "asia-northeast1", "RETRY_POLICY_RETRY", "bucket", "acme-data-landing"]]
    error_message = "Ingest must hear of each finalized object, in the bucket's location, with retries."
  }
  assert {
    condition = [for t in google_cloudfunctions2_function.function["merge"].event_trigger : [t.event_type, t.pubsub_topic, t.retry_policy]] == [
      ["google.cloud.pubsub.topic.v1.messagePublished", google_pubsub_topic.wake.id, "RETRY_POLICY_RETRY"]
    ]
    error_message = "Merge must hear the wake topic, with retries."
  }
  assert {
    condition = alltrue([for f in google_cloudfunctions2_function.function : (
      f.service_config[0].timeout_seconds == 270 && f.service_config[0].max_instance_count >= 1 &&
      f.service_config[0].max_instance_request_concurrency >= 1 && endswith(f.service_config[0].available_memory, "i")
    )])
    error_message = "Each function must have the configured timeout and an explicit size."
  }
  assert {
    condition = alltrue([for name in ["ingest", "merge"] : (
      terraform_data.subscription[name].input.ACK_DEADLINE > 540 &&
      terraform_data.subscription[name].input.DEAD_LETTER_TOPIC == google_pubsub_subscription.dead_letters.topic
    )])
    error_message = "Each trigger's deadline must cover the longest function, and its dead letters must be kept."
  }
  assert {
    condition = [
      google_cloud_scheduler_job.sweep.schedule, google_cloud_scheduler_job.sweep.time_zone,
      google_cloud_scheduler_job.sweep.pubsub_target[0].topic_name, base64decode(google_cloud_scheduler_job.sweep.pubsub_target[0].data),
    ] == ["*/5 * * * *", "Asia/Tokyo", google_pubsub_topic.wake.id, "{\"sweep\":true}"]
    error_message = "The sweep must be published on schedule."
  }
  assert {
    condition = { for name, job in google_cloud_scheduler_job.call : name => [job.schedule, job.time_zone, job.attempt_deadline, job.http_target[0].http_method] } == {
      backup = ["0 0 * * *", "Asia/Tokyo", "300s", "POST"], watchdog = ["0 */2 * * *", "Asia/Tokyo", "300s", "POST"]
    }
    error_message = "Scheduler must call on schedule, even in a paused pipeline, and wait longer than the function runs."
  }
  assert {
    condition = [for token in google_cloud_scheduler_job.call["watchdog"].http_target[0].oidc_token : [token.audience, "serviceAccount:${token.service_account_email}"]] == [
      ["https://watchdog.example.com", google_cloud_run_v2_service_iam_member.invoker["watchdog"].member]
    ]
    error_message = "Scheduler must present a token for the service, from the account that may invoke it."
  }
  assert {
    condition = [for s in google_pubsub_subscription.landing : [
      s.topic, s.cloud_storage_config[0].bucket, "${s.cloud_storage_config[0].filename_prefix}${s.cloud_storage_config[0].filename_datetime_format}", s.expiration_policy[0].ttl,
    ]] == [["projects/acme-data/topics/clicks", "acme-data-landing", "raw/$$cash$/clicks/dt=YYYY-MM-DD/hh_mm_ssZ", ""]]
    error_message = "Messages must land once, under the source's dt= folders, through a subscription that never expires."
  }
}

run "grants" {
  command = plan

  assert {
    condition = sort(setsubtract(concat(
      keys(google_project_iam_member.grant), keys(google_storage_bucket_iam_member.grant), keys(google_pubsub_topic_iam_member.grant),
      keys(google_bigquery_dataset_iam_member.grant), keys(google_bigquery_table_iam_member.grant),
      ), [
      "builder logs", "builder sources", "event receiver", "dead letters",
      "acme-data/pubsub roles/storage.objectCreator bucket acme-data-landing", "acme-data/pubsub roles/storage.legacyBucketReader bucket acme-data-landing",
    ])) == split("\n", trimspace(file("tests/fixtures/full.grants.txt")))
    error_message = "The grants must be those that `freshet doctor` and the test of API calls work from."
  }
  assert {
    condition = alltrue([for key, g in google_bigquery_dataset_iam_member.grant : key == format(
      "%s %s dataset %s.%s", try(regex("^serviceAccount:freshet-(\\w+)@", g.member)[0], g.member),
      trimprefix(g.role, "projects/acme-data/roles/freshet_"), g.project, g.dataset_id,
    )])
    error_message = "A dataset's grant must be what its key says."
  }
  assert {
    condition = alltrue([for key, g in google_storage_bucket_iam_member.grant : key == join(" ", concat(
      [regex("^serviceAccount:freshet-(\\w+)@", g.member)[0], g.role, "bucket", g.bucket],
      [for c in g.condition : regex("^resource.name.startsWith\\(\"projects/_/buckets/${g.bucket}/objects/(.+)\"\\)$", c.expression)[0]],
    )) if !startswith(key, "acme-data/")])
    error_message = "A bucket's grant must be what its key says, folder included."
  }
  assert {
    condition = toset([for g in google_project_iam_member.grant : basename(g.role) if length(g.condition) == 0]) == toset([
      "bigquery.jobUser", "bigquery.metadataViewer", "freshet_jobReader", "freshet_transferRunner", "eventarc.eventReceiver", "logging.logWriter",
    ])
    error_message = "Only roles that cannot be given lower down may be given on a project."
  }
  assert {
    condition = alltrue([for name, f in google_cloudfunctions2_function.function : (
      f.service_config[0].service_account_email == "freshet-${name}@acme-data.iam.gserviceaccount.com" &&
      f.service_config[0].ingress_settings == "ALLOW_INTERNAL_ONLY" &&
      google_cloud_run_v2_service_iam_member.invoker[name].member == "serviceAccount:${try(f.event_trigger[0].service_account_email, local.emails.scheduler)}"
    )])
    error_message = "Each function must run as itself, and be open to its own trigger alone."
  }
  assert {
    condition = { for name, f in google_cloudfunctions2_function.function : name => [for s in f.service_config[0].secret_environment_variables : [s.key, s.secret]] } == {
      ingest = [], merge = [], backup = [], watchdog = [["FRESHET_WEBHOOK_URL", "hook"]]
    } && google_secret_manager_secret_iam_member.webhook[0].member == "serviceAccount:${local.emails.watchdog}"
    error_message = "Only the Watchdog may read the webhook's URL."
  }
}

run "operators" {
  command = plan

  variables {
    operators = ["group:data@example.com"]
  }

  assert {
    condition     = google_bigquery_dataset_iam_member.grant["group:data@example.com roles/bigquery.dataEditor dataset acme-data.lake_prod"].member == "group:data@example.com"
    error_message = "A group must be granted a dataset as a group."
  }
  assert {
    condition     = contains([for g in google_project_iam_member.grant : "${g.member} ${g.role} ${g.project}"], "group:data@example.com roles/serviceusage.serviceUsageConsumer acme-data")
    error_message = "An operator must be able to name the project as the quota project."
  }
  assert {
    condition     = !anytrue([for member in terraform_data.before_functions.triggers_replace : member == "group:data@example.com"])
    error_message = "A change of operators must cause no wait."
  }
  assert {
    condition     = google_pubsub_topic_iam_member.grant["group:data@example.com roles/pubsub.publisher topic wake-up"].member == "group:data@example.com"
    error_message = "An operator must be able to ask Merge for its configuration."
  }
}

run "data_and_alerts" {
  command = plan

  assert {
    condition = alltrue([for b in [google_storage_bucket.landing[0], google_storage_bucket.work, google_storage_bucket.source] :
      b.uniform_bucket_level_access && b.public_access_prevention == "enforced" && length(b.lifecycle_rule) == 0
    ])
    error_message = "Buckets must be uniform, private and free of lifecycle rules."
  }
  assert {
    condition = google_storage_bucket.work.deletion_policy == "PREVENT" && toset(flatten([
      google_storage_bucket.landing[*].deletion_policy, values(google_bigquery_dataset.pipeline)[*].deletion_policy, values(google_bigquery_dataset.backup)[*].deletion_policy,
      values(google_pubsub_topic.source)[*].deletion_policy, values(google_pubsub_subscription.landing)[*].deletion_policy,
    ])) == toset(["ABANDON"])
    error_message = "What holds data and can leave the configuration must be neither deleted nor a cause of failing applies."
  }
  assert {
    condition = { for name, c in google_bigquery_data_transfer_config.backup : c.display_name => [
      c.project, c.location, c.service_account_name, c.params.source_dataset_id, c.params.overwrite_destination_table, c.schedule_options[0].disable_auto_scheduling,
      ] } == {
      freshet-nearby  = ["acme-data", "asia-northeast1", "freshet-transfer@acme-data.iam.gserviceaccount.com", "lake_prod", "false", true]
      freshet-offsite = ["acme-vault", "us", "copier@acme-data.iam.gserviceaccount.com", "archive", "true", true]
    }
    error_message = "A transfer must live at its destination, run as a service account, and wait for the Backup function."
  }
  assert {
    condition     = [for d in google_bigquery_dataset.backup : [d.max_time_travel_hours, d.storage_billing_model]] == [["168", "LOGICAL"], ["48", "PHYSICAL"]]
    error_message = "A destination must have the configured time travel and billing."
  }
  assert {
    condition = (
      strcontains(google_logging_metric.heartbeat.filter, "jsonPayload.message=\"watchdog heartbeat\"") &&
      google_monitoring_alert_policy.heartbeat.conditions[0].condition_prometheus_query_language[0].query ==
      "(sum(increase(logging_googleapis_com:user_freshet_watchdog_heartbeat{monitored_resource=\"cloud_run_revision\"}[15000s])) or vector(0)) == 0"
    )
    error_message = "Two missed heartbeats, or none ever, must raise an alert."
  }
  assert {
    condition = (
      endswith(google_monitoring_alert_policy.log["stale"].conditions[0].condition_matched_log[0].filter, "AND jsonPayload.message=\"layer stale\"") &&
      strcontains(google_monitoring_alert_policy.log["errors"].conditions[0].condition_matched_log[0].filter, "severity>=ERROR")
    )
    error_message = "Stale layers and permanent errors must raise alerts."
  }
  assert {
    condition = google_logging_metric.failed_calls.filter == join(" AND ", [
      "resource.type=\"cloud_run_revision\"", "resource.labels.service_name=~\"^freshet-(backup|ingest|merge|watchdog)$\"",
      "log_id(\"run.googleapis.com/requests\")", "httpRequest.status>=400", "httpRequest.status!=429",
    ])
    error_message = "Failed calls must be counted from the request log, which has 401 and 403."
  }
  assert {
    condition = { for caller, policy in google_monitoring_alert_policy.failing : caller => [for c in policy.conditions[0].condition_prometheus_query_language : [
      c.duration, regex("user_freshet_failed_calls\\{.*service_name=~\"(.*)\"\\}\\[(\\d+)s\\]\\)\\) > (\\d+)$", c.query),
      ]][0] } == {
      events    = ["1800s", ["freshet-ingest|freshet-merge", "900", "0"]]
      scheduler = ["0s", ["freshet-backup|freshet-watchdog", "3600", "3"]]
    } && alltrue([for job in google_cloud_scheduler_job.call : job.retry_config[0].retry_count == 3])
    error_message = "One scheduled call that fails all four tries must raise an alert at once, and events after half an hour."
  }
}

run "changed_prefix" {
  command = plan

  variables {
    first_prefixes = { clicks = "old/clicks" }
  }

  assert {
    condition = { for key, s in google_pubsub_subscription.landing : key => [s.name, s.cloud_storage_config[0].filename_prefix] } == {
      "clicks old/clicks/" = ["freshet-clicks-${substr(sha256("old/clicks/"), 0, 8)}", "raw/$$cash$/clicks/dt="]
    }
    error_message = "The subscription must keep the address and the name of its first prefix, and write under the new one."
  }
}

run "first_prefix_of_a_source_without_a_topic" {
  command = plan

  variables {
    first_prefixes = { uploads = "old/" }
  }

  expect_failures = [terraform_data.config]
}

run "first_prefix_still_in_use" {
  command = plan

  variables {
    config_file    = "tests/fixtures/two_streams.yaml"
    first_prefixes = { second = "first/" }
  }

  expect_failures = [terraform_data.config]
}
