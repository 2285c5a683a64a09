# The accounts, and the grants of grants.yaml. Grants that only serve delivery or the build stand
# beside the resources that need them.

locals {
  accounts = {
    ingest    = "Runs the Ingest function"
    merge     = "Runs the Merge function"
    backup    = "Runs the Backup function"
    watchdog  = "Runs the Watchdog function"
    transfer  = "Runs dataset copies that name no account of their own"
    events    = "Delivers events to Ingest and Merge"
    scheduler = "Calls Backup and Watchdog"
    builder   = "Builds the functions' images"
  }
  emails = { for name, account in google_service_account.account : name => account.email }
}

resource "google_service_account" "account" {
  for_each = local.accounts

  project      = local.project
  account_id   = "${var.name}-${each.key}"
  display_name = "${var.name} ${each.key}"
  description  = each.value

  depends_on = [google_project_service.api]
}

locals {
  policy = yamldecode(file("${path.module}/grants.yaml"))

  # The resources of each scope. One that belongs to a backup carries that backup's account.
  scopes = {
    project         = [{ kind = "project", project = local.project, id = local.project }]
    landing_bucket  = [{ kind = "bucket", project = local.project, id = local.bucket }]
    work_bucket     = [{ kind = "bucket", project = local.project, id = local.work_bucket }]
    wake_topic      = [{ kind = "topic", project = local.project, id = local.wake_topic }]
    source_datasets = [for name in local.source_datasets : { kind = "dataset", project = local.project, id = name }]
    lake_datasets   = [for name in local.lake_datasets : { kind = "dataset", project = local.project, id = name }]
    mart_datasets   = [for name in local.mart_datasets : { kind = "dataset", project = local.project, id = name }]
    declared_tables = [for t in local.declarations : { kind = "table", project = coalesce(t.project, local.project), id = "${t.dataset}.${t.table}" }]

    backup_projects     = [for b in local.backups : { kind = "project", project = b.project, id = b.project, transfer = b.service_account }]
    backup_sources      = [for b in local.backups : { kind = "dataset", project = local.project, id = b.from, transfer = b.service_account }]
    backup_destinations = [for b in local.backups : { kind = "dataset", project = b.project, id = b.dataset, transfer = b.service_account }]
  }

  # A holder is the name of one of the module's accounts, or an IAM member.
  grant_list = distinct(flatten([for grant in local.policy.grants : [for target in local.scopes[grant.scope] : [for account in grant.accounts : [
    for holder in(account == "operator" ? tolist(var.operators) : [account == "transfer" ? try("serviceAccount:${target.transfer}", account) : account]) : {
      holder  = holder
      role    = grant.role
      kind    = target.kind
      project = target.project
      id      = target.id
      folder  = try(grant.folder, "")
    }
  ]]]]))

  grants = { for grant in local.grant_list :
    trimspace("${grant.holder} ${grant.role} ${grant.kind} ${contains(["dataset", "table"], grant.kind) ? "${grant.project}." : ""}${grant.id} ${grant.folder}") => merge(grant, {
      member = strcontains(grant.holder, ":") ? grant.holder : "serviceAccount:${local.emails[grant.holder]}"
      role   = strcontains(grant.role, "/") ? grant.role : google_project_iam_custom_role.role["${grant.project}/${grant.role}"].name
    })
  }
  grants_on = { for kind in ["project", "bucket", "topic", "dataset", "table"] :
    kind => { for key, grant in local.grants : key => grant if grant.kind == kind }
  }
}

resource "google_project_iam_custom_role" "role" {
  for_each = { for grant in local.grant_list : "${grant.project}/${grant.role}" => grant... if !strcontains(grant.role, "/") }

  project     = each.value[0].project
  role_id     = "${replace(var.name, "-", "_")}_${each.value[0].role}"
  title       = "${var.name} ${each.value[0].role}"
  permissions = local.policy.custom_roles[each.value[0].role]

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "grant" {
  for_each = local.grants_on.project

  project = each.value.id
  role    = each.value.role
  member  = each.value.member
}

resource "google_storage_bucket_iam_member" "grant" {
  for_each = local.grants_on.bucket

  bucket = each.value.id
  role   = each.value.role
  member = each.value.member

  dynamic "condition" {
    for_each = compact([each.value.folder])
    content {
      title      = "Only ${condition.value}"
      expression = "resource.name.startsWith(\"projects/_/buckets/${each.value.id}/objects/${condition.value}\")"
    }
  }

  depends_on = [google_storage_bucket.landing, google_storage_bucket.work]
}

resource "google_pubsub_topic_iam_member" "grant" {
  for_each = local.grants_on.topic

  project = each.value.project
  topic   = each.value.id
  role    = each.value.role
  member  = each.value.member

  depends_on = [google_pubsub_topic.wake]
}

# Unlike google_bigquery_dataset_iam_member, this leaves a dataset's authorized views in place.
resource "google_bigquery_dataset_access" "grant" {
  for_each = local.grants_on.dataset

  project        = each.value.project
  dataset_id     = each.value.id
  role           = each.value.role
  user_by_email  = startswith(each.value.holder, "group:") ? null : split(":", each.value.member)[1]
  group_by_email = startswith(each.value.holder, "group:") ? split(":", each.value.holder)[1] : null

  depends_on = [google_bigquery_dataset.pipeline, google_bigquery_dataset.backup]
}

resource "google_bigquery_table_iam_member" "grant" {
  for_each = local.grants_on.table

  project    = each.value.project
  dataset_id = split(".", each.value.id)[0]
  table_id   = split(".", each.value.id)[1]
  role       = each.value.role
  member     = each.value.member
}

# What `freshet doctor --cloud` reads.
resource "google_project_iam_member" "doctor" {
  for_each = { for pair in setproduct(var.operators, [
    "roles/cloudfunctions.viewer", "roles/cloudscheduler.viewer", "roles/eventarc.viewer", "roles/iam.securityReviewer", "roles/pubsub.viewer",
  ]) : "${pair[0]} ${pair[1]}" => pair }

  project = local.project
  member  = each.value[0]
  role    = each.value[1]

  depends_on = [google_project_service.api]
}

# The transfer service's agent can already act as the accounts of its own project.
resource "google_service_account_iam_member" "transfer_agent" {
  for_each = {
    for backup in local.backups : "${backup.project} ${coalesce(backup.service_account, "transfer")}" => backup...
    if backup.service_account == null ? backup.project != local.project : can(regex("@.+\\.iam\\.", backup.service_account)) && !strcontains(backup.service_account, "@${backup.project}.")
  }

  service_account_id = try(
    "projects/${regex("@(.+)\\.iam\\.", each.value[0].service_account)[0]}/serviceAccounts/${each.value[0].service_account}",
    google_service_account.account["transfer"].name,
  )
  role   = "roles/iam.serviceAccountTokenCreator"
  member = "serviceAccount:service-${data.google_project.project[each.value[0].project].number}@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com"
}
