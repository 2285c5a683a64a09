# The landing bucket, datasets and transfer configurations. Tables belong to the functions.

locals {
  # What leaves the configuration leaves the state, and stays in the project. A refusal instead
  # would fail every later apply.
  deletion_policy = var.protect_data ? "ABANDON" : "DELETE"

  bucket_location = lower(var.existing_bucket ? data.google_storage_bucket.existing[0].location : local.location)
  bucket_readers  = yamldecode(file("${path.module}/locations.yaml"))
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

  dynamic "encryption" {
    for_each = local.data_key[*]
    content {
      default_kms_key_name = encryption.value
    }
  }

  depends_on = [terraform_data.before_data]
}

data "google_storage_bucket" "existing" {
  count = var.existing_bucket ? 1 : 0

  project = local.project
  name    = local.bucket

  lifecycle {
    postcondition {
      condition = contains(flatten([
        lower(self.location),
        lookup(local.bucket_readers.by_location, lower(self.location), []),
        [for region in flatten(self.custom_placement_config[*].data_locations) : lookup(local.bucket_readers.by_dual_region, lower(region), [])],
      ]), lower(local.location))
      error_message = "The bucket ${local.bucket} is in ${self.location}, where datasets in ${local.location} cannot read it; make location in ${var.config_file} match the bucket."
    }
    postcondition {
      condition     = var.sweep_only || tostring(self.project_number) == local.project_numbers[local.project]
      error_message = "The bucket ${local.bucket} is not in the project ${local.project}, so it can have no trigger; set sweep_only = true."
    }
  }
}

locals {
  existing_datasets = [for name in var.existing_datasets : strcontains(name, ".") ? name : "${local.project}.${name}"]

  # Keyed by dataset, so that renaming a backup leaves its copy alone.
  new_backup_datasets = {
    for backup in local.backups : "${backup.project}.${backup.dataset}" => backup
    if !contains(local.existing_datasets, "${backup.project}.${backup.dataset}")
  }
}

resource "google_bigquery_dataset" "pipeline" {
  for_each = toset([
    for name in setunion(local.source_datasets, local.lake_datasets, local.mart_datasets, local.work_datasets) : name
    if !contains(local.existing_datasets, "${local.project}.${name}")
  ])

  project         = local.project
  dataset_id      = each.key
  location        = local.location
  deletion_policy = local.deletion_policy
  labels          = local.labels

  dynamic "default_encryption_configuration" {
    for_each = local.data_key[*]
    content {
      kms_key_name = default_encryption_configuration.value
    }
  }

  depends_on = [terraform_data.before_data]
}

resource "google_bigquery_dataset" "backup" {
  for_each = local.new_backup_datasets

  project               = each.value.project
  dataset_id            = each.value.dataset
  location              = each.value.location
  description           = "Copy of ${local.project}.${each.value.from}"
  max_time_travel_hours = each.value.time_travel_hours
  storage_billing_model = each.value.billing
  deletion_policy       = local.deletion_policy
  labels                = local.labels

  dynamic "default_encryption_configuration" {
    for_each = lookup(local.keys, lower(each.value.location), null)[*]
    content {
      kms_key_name = default_encryption_configuration.value
    }
  }

  depends_on = [terraform_data.before_data]
}

resource "google_bigquery_data_transfer_config" "backup" {
  for_each = local.backups

  project                = each.value.project
  location               = lower(each.value.location)
  display_name           = "freshet-${each.key}"
  data_source_id         = "cross_region_copy"
  destination_dataset_id = each.value.dataset
  service_account_name   = coalesce(each.value.service_account, try(local.emails.transfer, "unset"))

  params = {
    source_project_id           = local.project
    source_dataset_id           = each.value.from
    overwrite_destination_table = tostring(each.value.overwrite)
  }

  # The Backup function starts each run, once it has checked that the source is fit to copy.
  schedule_options {
    disable_auto_scheduling = true
  }

  depends_on = [terraform_data.before_functions]
}
