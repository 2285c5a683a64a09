# These policies do not depend on the Watchdog's webhook, so they also speak when the Watchdog cannot.

locals {
  channels = concat(var.notification_channels, [for channel in google_monitoring_notification_channel.email : channel.name])

  services_pattern = "^${var.name}-(${join("|", keys(local.functions))})$"
  watchdog_logs    = "resource.type=\"cloud_run_revision\" AND resource.labels.service_name=\"${var.name}-watchdog\""

  # One missed beat is forgiven. Alerts on a log-based metric can look back 25 hours at most.
  heartbeat_window_seconds = min(2 * local.seconds.watchdog + 600, 24 * 3600 + 1800)

  log_alerts = {
    stale = {
      title  = "a layer is stale"
      filter = "${local.watchdog_logs} AND jsonPayload.message=\"layer stale\""
      labels = { layer = "EXTRACT(jsonPayload.layer)", name = "EXTRACT(jsonPayload.name)" }
      advice = "`freshet status --cloud` says which layer is stale, and why."
    }
    # The request log has an error for each transient error. The policy on failing calls covers those that persist.
    errors = {
      title = "a function logged an error"
      filter = join(" AND ", [
        "resource.type=\"cloud_run_revision\"", "resource.labels.service_name=~\"${local.services_pattern}\"", "severity>=ERROR",
        "NOT log_id(\"run.googleapis.com/requests\")", "NOT jsonPayload.message=\"layer stale\"",
      ])
      labels = { function = "EXTRACT(resource.labels.service_name)" }
      advice = "The log entry names the fault and the way out. `freshet doctor --cloud` checks the deployment."
    }
  }

  metric_alerts = {
    failing = {
      title    = "calls to a function keep failing"
      aligner  = "ALIGN_SUM"
      period   = 900
      duration = 1800
      advice   = "Calls have failed for half an hour. Read the function's log, and run `freshet doctor --cloud`."
      filter = join(" AND ", [
        "resource.type=\"cloud_run_revision\"", "metric.type=\"run.googleapis.com/request_count\"",
        "resource.labels.service_name=monitoring.regex.full_match(\"${local.services_pattern}\")",
        "metric.labels.response_code_class!=\"2xx\"", "metric.labels.response_code!=\"429\"",
      ])
    }
    dead_letters = {
      title    = "events could not be delivered"
      aligner  = "ALIGN_MAX"
      period   = 300
      duration = 0
      advice   = "Fix the function, and run `freshet sync --cloud`, which finds the files without their events. Then purge the subscription."
      filter = join(" AND ", [
        "resource.type=\"pubsub_subscription\"", "metric.type=\"pubsub.googleapis.com/subscription/num_undelivered_messages\"",
        "resource.labels.subscription_id=\"${google_pubsub_subscription.dead_letters.name}\"",
      ])
    }
  }
}

resource "google_monitoring_notification_channel" "email" {
  for_each = var.alert_emails

  project      = local.project
  display_name = "${var.name}: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }

  depends_on = [google_project_service.api]
}

check "alerts_reach_someone" {
  assert {
    condition     = length(var.alert_emails) + length(var.notification_channels) > 0
    error_message = "Nobody would hear that the Watchdog has stopped; set alert_emails or notification_channels."
  }
}

resource "google_monitoring_alert_policy" "log" {
  for_each = local.log_alerts

  project               = local.project
  display_name          = "${var.name}: ${each.value.title}"
  combiner              = "OR"
  severity              = "ERROR"
  notification_channels = local.channels
  user_labels           = local.labels

  conditions {
    display_name = each.value.title
    condition_matched_log {
      filter           = each.value.filter
      label_extractors = each.value.labels
    }
  }

  alert_strategy {
    auto_close = "86400s"
    notification_rate_limit {
      period = "3600s"
    }
  }

  documentation {
    content = each.value.advice
  }

  depends_on = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "metric" {
  for_each = local.metric_alerts

  project               = local.project
  display_name          = "${var.name}: ${each.value.title}"
  combiner              = "OR"
  severity              = "ERROR"
  notification_channels = local.channels
  user_labels           = local.labels

  conditions {
    display_name = each.value.title
    condition_threshold {
      filter          = each.value.filter
      comparison      = "COMPARISON_GT"
      threshold_value = 0
      duration        = "${each.value.duration}s"

      aggregations {
        alignment_period   = "${each.value.period}s"
        per_series_aligner = each.value.aligner
      }
    }
  }

  documentation {
    content = each.value.advice
  }
}

resource "google_logging_metric" "heartbeat" {
  project = local.project
  name    = "${replace(var.name, "-", "_")}_watchdog_heartbeat"
  filter  = "${local.watchdog_logs} AND jsonPayload.message=\"watchdog heartbeat\""

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
  }

  depends_on = [google_project_service.api]
}

# An absence condition needs a first data point, so it would never report a Watchdog that has never run.
resource "google_monitoring_alert_policy" "heartbeat" {
  project               = local.project
  display_name          = "${var.name}: the Watchdog is silent"
  combiner              = "OR"
  severity              = "CRITICAL"
  notification_channels = local.channels
  user_labels           = local.labels

  conditions {
    display_name = "no heartbeat for ${local.heartbeat_window_seconds / 60} minutes"
    condition_prometheus_query_language {
      query = format(
        "(sum(increase(logging_googleapis_com:user_%s{monitored_resource=\"cloud_run_revision\"}[%ds])) or vector(0)) == 0",
        google_logging_metric.heartbeat.name, local.heartbeat_window_seconds,
      )
      duration                  = "${min(local.seconds.watchdog + 300, 1200)}s"
      evaluation_interval       = "60s"
      disable_metric_validation = true
    }
  }

  documentation {
    content = "Nothing is watching the pipeline. `freshet doctor --cloud` checks the Watchdog and its Scheduler job."
  }

  depends_on = [google_cloud_scheduler_job.call]
}
