# The work bucket, which holds the ledger and the screened copies.

locals {
  # A multi-region bucket charges for replicating each copy and for reading it, which comes to several times its scan.
  single_region = lookup({ us = "us-central1", eu = "europe-west4" }, lower(local.location), lower(local.location))

  # A key serves one location. So an encrypted bucket stays where it is, and a new one goes where there is a key.
  work_location = coalesce(
    one([for bucket in flatten(data.google_storage_buckets.work[*].buckets) : lower(bucket.location) if bucket.name == local.work_bucket]),
    !local.encrypted || contains(keys(local.keys), local.single_region) ? local.single_region : lower(local.location),
  )
  work_key = lookup(local.keys, local.work_location, null)
}

data "google_storage_buckets" "work" {
  count = local.encrypted && local.single_region != lower(local.location) ? 1 : 0

  project = local.project
  prefix  = local.work_bucket
}

# It has no lifecycle rule: a stalled writer could create a deleted log entry again, and run its batch twice.
# It refuses to be replaced, because a new one would start every source with an empty ledger.
resource "google_storage_bucket" "work" {
  project                     = local.project
  name                        = local.work_bucket
  location                    = upper(local.work_location)
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  deletion_policy             = var.protect_data ? "PREVENT" : "DELETE"
  labels                      = local.labels

  # A copy lives for seconds, and soft delete would keep it and bill it for days.
  soft_delete_policy {
    retention_duration_seconds = 0
  }

  dynamic "encryption" {
    for_each = local.work_key[*]
    content {
      default_kms_key_name = encryption.value
    }
  }

  lifecycle {
    ignore_changes = [location, soft_delete_policy]

    precondition {
      condition     = local.data_key == null || local.work_key != null
      error_message = "The work bucket ${local.work_bucket} is in ${local.work_location}, which has no key; add one to kms_keys."
    }
    postcondition {
      condition     = contains(concat([lower(self.location)], lookup(local.bucket_readers.by_location, lower(self.location), [])), lower(local.location))
      error_message = "The work bucket ${local.work_bucket} is in ${self.location}, where datasets in ${local.location} cannot read it; put location in ${var.config_file} back, as a deployment cannot move."
    }
  }

  depends_on = [terraform_data.before_data]
}
