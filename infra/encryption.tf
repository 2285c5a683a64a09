# Customer-managed keys. A key serves one location, so a pipeline may need several.

locals {
  encrypted = length(var.kms_keys) > 0
  keys      = { for location, key in var.kms_keys : lower(location) => key }

  data_key   = lookup(local.keys, lower(local.location), null)
  region_key = lookup(local.keys, lower(local.region), null)

  keyless_locations = !local.encrypted ? [] : sort(setsubtract(
    [for location in concat([local.location, local.region], [for backup in local.new_backup_datasets : backup.location]) : lower(location)],
    keys(local.keys),
  ))

  # Which agent uses which key.
  key_uses = [for use in concat(
    [for service in ["bigquery", "eventarc", "storage"] : { agent = "${local.project}/${service}", key = local.data_key }],
    [{ agent = "${local.project}/storage", key = local.work_key }],
    [for service in ["artifactregistry", "cloudfunctions", "eventarc", "pubsub", "run", "storage"] : { agent = "${local.project}/${service}", key = local.region_key }],
    [for backup in local.new_backup_datasets : { agent = "${backup.project}/bigquery", key = lookup(local.keys, lower(backup.location), null) }],
  ) : use if use.key != null]
  encrypted_dataset_projects = toset([for use in local.key_uses : split("/", use.agent)[0] if endswith(use.agent, "/bigquery")])
}
