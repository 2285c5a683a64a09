locals {
  # Ingest screens one file at a time and scales out. Merge mostly waits for BigQuery, so its calls
  # share instances; it screens files too, in a sweep.
  functions = {
    ingest   = { target = "Ingest", caller = "events", memory = "1Gi", cpu = "1", concurrency = 1, max_instances = 20 }
    merge    = { target = "Merge", caller = "events", memory = "2Gi", cpu = "1", concurrency = 4, max_instances = 3 }
    backup   = { target = "Backup", caller = "scheduler", memory = "512Mi", cpu = "1", concurrency = 1, max_instances = 1 }
    watchdog = { target = "Watchdog", caller = "scheduler", memory = "512Mi", cpu = "1", concurrency = 1, max_instances = 1 }
  }

  # A storage trigger lives where its bucket does.
  triggers = {
    ingest = { type = "google.cloud.storage.object.v1.finalized", region = lower(local.location), topic = null, filters = { bucket = local.bucket } }
    merge  = { type = "google.cloud.pubsub.topic.v1.messagePublished", region = local.region, topic = google_pubsub_topic.wake.id, filters = {} }
  }

  environment = merge(local.variables, { FRESHET_CONFIG = local.config_path })
}

resource "google_cloudfunctions2_function" "function" {
  for_each = local.functions

  project  = local.project
  location = local.region
  name     = "${var.name}-${each.key}"
  labels   = local.labels

  build_config {
    runtime           = "go126"
    entry_point       = each.value.target
    service_account   = google_service_account.account["builder"].name
    docker_repository = google_artifact_registry_repository.images.id

    source {
      storage_source {
        bucket = google_storage_bucket_object.bundle.bucket
        object = google_storage_bucket_object.bundle.name
      }
    }
  }

  service_config {
    service_account_email            = local.emails[each.key]
    ingress_settings                 = "ALLOW_INTERNAL_ONLY"
    timeout_seconds                  = local.seconds.function
    available_memory                 = try(coalesce(var.sizes[each.key].memory), each.value.memory)
    available_cpu                    = try(coalesce(var.sizes[each.key].cpu), each.value.cpu)
    max_instance_request_concurrency = try(coalesce(var.sizes[each.key].concurrency), each.value.concurrency)
    max_instance_count               = try(coalesce(var.sizes[each.key].max_instances), each.value.max_instances)
    min_instance_count               = 0
    all_traffic_on_latest_revision   = true
    environment_variables            = local.environment

    dynamic "secret_environment_variables" {
      for_each = each.key == "watchdog" ? google_secret_manager_secret_iam_member.webhook[*] : []
      content {
        key        = "FRESHET_WEBHOOK_URL"
        project_id = local.project
        secret     = var.webhook_secret
        version    = "latest"
      }
    }
  }

  dynamic "event_trigger" {
    for_each = [for name, trigger in local.triggers : trigger if name == each.key]
    content {
      event_type            = event_trigger.value.type
      trigger_region        = event_trigger.value.region
      pubsub_topic          = event_trigger.value.topic
      retry_policy          = "RETRY_POLICY_RETRY"
      service_account_email = local.emails.events

      dynamic "event_filters" {
        for_each = event_trigger.value.filters
        content {
          attribute = event_filters.key
          value     = event_filters.value
        }
      }
    }
  }

  # A function that met an event before its grants would acknowledge it as a permanent error.
  depends_on = [
    data.google_storage_bucket.existing,
    google_artifact_registry_repository_iam_member.builder,
    google_bigquery_dataset_access.grant,
    google_bigquery_table_iam_member.grant,
    google_project_iam_member.builder_logs,
    google_project_iam_member.builder_sources,
    google_project_iam_member.event_receiver,
    google_project_iam_member.grant,
    google_project_iam_member.storage_agent,
    google_pubsub_topic_iam_member.grant,
    google_storage_bucket_iam_member.grant,
  ]
}

resource "google_cloud_run_v2_service_iam_member" "invoker" {
  for_each = local.functions

  project  = local.project
  location = local.region
  name     = google_cloudfunctions2_function.function[each.key].name
  role     = "roles/run.invoker"
  member   = "serviceAccount:${local.emails[each.value.caller]}"

  # A replaced function has a new service of the same name, with an empty policy.
  lifecycle {
    replace_triggered_by = [google_cloudfunctions2_function.function[each.key].id]
  }
}

resource "google_secret_manager_secret_iam_member" "webhook" {
  count = var.webhook_secret == null ? 0 : 1

  project   = local.project
  secret_id = var.webhook_secret
  role      = "roles/secretmanager.secretAccessor"
  member    = "serviceAccount:${local.emails.watchdog}"
}
