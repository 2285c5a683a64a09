# Buckets, datasets and transfer configurations. Tables belong to the functions.

locals {
  deletion_policy = var.protect_data ? "PREVENT" : "DELETE"
}

resource "google_storage_bucket" "landing" {
  count = var.existing_bucket ? 0 : 1

  project                     = local.project
  name                        = local.bucket
  location                    = upper(local.location)
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  deletion_policy             = local.deletion_policy
  labels                      = local.labels

  depends_on = [google_project_service.api]
}

data "google_storage_bucket" "existing" {
  count = var.existing_bucket ? 1 : 0

  project = local.project
  name    = local.bucket

  lifecycle {
    postcondition {
      condition     = upper(self.location) == upper(local.location)
      error_message = "The bucket ${local.bucket} is in ${self.location}, and the datasets and the trigger would be in ${local.location}; make location match the bucket."
    }
  }
}

# It has no lifecycle rule: a stalled writer could create a deleted log entry again, and run its batch twice.
resource "google_storage_bucket" "work" {
  project                     = local.project
  name                        = local.work_bucket
  location                    = upper(local.location)
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  deletion_policy             = local.deletion_policy
  labels                      = local.labels

  soft_delete_policy {
    retention_duration_seconds = 7 * 86400
  }

  depends_on = [google_project_service.api]
}

locals {
  existing_datasets = [for name in var.existing_datasets : strcontains(name, ".") ? name : "${local.project}.${name}"]
}

resource "google_bigquery_dataset" "pipeline" {
  for_each = toset([
    for name in setunion(local.source_datasets, local.lake_datasets, local.mart_datasets) : name
    if !contains(local.existing_datasets, "${local.project}.${name}")
  ])

  project         = local.project
  dataset_id      = each.key
  location        = local.location
  deletion_policy = local.deletion_policy
  labels          = local.labels

  depends_on = [google_project_service.api]
}

# Keyed by dataset, so that renaming a backup leaves its copy alone.
resource "google_bigquery_dataset" "backup" {
  for_each = {
    for backup in local.backups : "${backup.project}.${backup.dataset}" => backup
    if !contains(local.existing_datasets, "${backup.project}.${backup.dataset}")
  }

  project               = each.value.project
  dataset_id            = each.value.dataset
  location              = each.value.location
  description           = "Copy of ${local.project}.${each.value.from}"
  max_time_travel_hours = each.value.time_travel_hours
  storage_billing_model = each.value.billing
  deletion_policy       = local.deletion_policy
  labels                = local.labels

  depends_on = [google_project_service.api]
}

resource "google_bigquery_data_transfer_config" "backup" {
  for_each = local.backups

  project                = each.value.project
  location               = lower(each.value.location)
  display_name           = "freshet-${each.key}"
  data_source_id         = "cross_region_copy"
  destination_dataset_id = each.value.dataset
  service_account_name   = coalesce(each.value.service_account, local.emails.transfer)

  params = {
    source_project_id           = local.project
    source_dataset_id           = each.value.from
    overwrite_destination_table = tostring(each.value.overwrite)
  }

  # The Backup function starts each run, once it has checked that the source is fit to copy.
  schedule_options {
    disable_auto_scheduling = true
  }

  depends_on = [
    google_bigquery_dataset_access.grant,
    google_project_iam_member.grant,
    google_service_account_iam_member.transfer_agent,
  ]
}
