mock_provider "google" {
  source = "./tests/mocks"
}

variables {
  config_file      = "tests/fixtures/full/freshet.yaml"
  config_variables = { PROJECT_ID = "acme-data", STAGE = "prod", QUOTED = "say \"$${HI}\" \\\\ <b>", UNUSED = "private" }
  alert_emails     = ["data@example.com"]
  webhook_secret   = "hook"
  gcloud           = "false"
}

run "configuration" {
  command = plan

  assert {
    condition = jsondecode(file("tests/fixtures/full.expected.json")) == jsondecode(jsonencode({
      variables = local.variables, wake_topic = google_pubsub_topic.wake.name, timezone = local.timezone, seconds = local.seconds
      datasets  = keys(google_bigquery_dataset.pipeline), prefixes = { for name, source in local.sources : name => source.prefix }
      backups = { for name, b in local.backups : name => {
        project = b.project, location = b.location, billing = b.billing, time_travel_hours = b.time_travel_hours, overwrite = b.overwrite
      } }
    }))
    error_message = "The module must read freshet.yaml as shared/config does."
  }
  assert {
    condition = (
      local.config.sources.clicks.where == "kind != '$${LITERAL}' AND kind != '${var.config_variables.QUOTED}'" &&
      strcontains(local.config.marts.totals.checks[0].query, "$${ref(\"totals\")}")
    )
    error_message = "Only a reference to a word is expanded, once, and a doubled dollar sign escapes it."
  }
  assert {
    condition = alltrue([for f in google_cloudfunctions2_function.function : f.service_config[0].environment_variables == tomap({
      PROJECT_ID            = "acme-data", STAGE = "prod", QUOTED = var.config_variables.QUOTED, FRESHET_CONFIG = "pipeline/in/freshet.yaml"
      FRESHET_BUNDLE_SHA256 = filesha256(data.archive_file.bundle.output_path)
    })])
    error_message = "The functions must get the variables that the configuration uses, and no others."
  }
  assert {
    condition = [for name in keys(local.bundle) : name if startswith(name, "pipeline/")] == [
      "pipeline/in/freshet.yaml", "pipeline/in/marts/totals.sql", "pipeline/in/parts/files/uploads.yaml", "pipeline/in/parts/later.yaml", "pipeline/schemas/events.json",
    ]
    error_message = "The bundle must hold the configuration, the files that it includes, its SQL and its schemas, in their relative places."
  }
  assert {
    condition = alltrue([for f in google_cloudfunctions2_function.function :
      f.build_config[0].source[0].storage_source[0].object == "${filesha256(data.archive_file.bundle.output_path)}.zip"
    ])
    error_message = "The functions' source must be named by its content, or a change would not reach them."
  }
  assert {
    condition = alltrue([for f in google_cloudfunctions2_function.function :
      f.build_config[0].environment_variables == tomap({ FRESHET_BUNDLE_SHA256 = filesha256(data.archive_file.bundle.output_path) })
    ])
    error_message = "The hash must be in a build setting that the provider reads back, or a failed update would not be built again."
  }
}
