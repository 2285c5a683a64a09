# Makes the grants of grants.tf, unless var.make_grants is false. agents.tf makes the shared ones.

locals {
  grants_on = { for kind in ["account", "bucket", "dataset", "project", "repository", "secret", "service", "table", "tag", "taxonomy", "topic"] :
    kind => { for key, grant in local.grants : key => grant if grant.kind == kind && var.make_grants && !grant.shared }
  }
}

resource "google_project_iam_custom_role" "role" {
  for_each = { for key, role in local.custom_roles : key => role if var.make_grants }

  project     = each.value.project
  role_id     = each.value.role_id
  title       = each.value.title
  permissions = each.value.permissions

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "grant" {
  for_each = { for key, grant in local.grants_on.project : key => grant if !contains(keys(local.doctor_grants), key) }

  project = each.value.id
  role    = each.value.role
  member  = each.value.member

  dynamic "condition" {
    for_each = each.value.condition[*]
    content {
      title      = condition.value.title
      expression = condition.value.expression
    }
  }

  depends_on = [google_project_service.api, google_project_iam_custom_role.role]
}

# Apart from the others because existing states hold it so, under keys that no `moved` block can name.
resource "google_project_iam_member" "doctor" {
  for_each = { for key, grant in local.grants_on.project : key => grant if contains(keys(local.doctor_grants), key) }

  project = each.value.id
  role    = each.value.role
  member  = each.value.member

  depends_on = [google_project_service.api]
}

resource "google_storage_bucket_iam_member" "grant" {
  for_each = local.grants_on.bucket

  bucket = each.value.id
  role   = each.value.role
  member = each.value.member

  dynamic "condition" {
    for_each = each.value.condition[*]
    content {
      title      = condition.value.title
      expression = condition.value.expression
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

  depends_on = [google_pubsub_topic.wake, google_pubsub_topic.dead_letters, google_pubsub_topic.commits]
}

# Unlike google_bigquery_dataset_access, this accepts a grant that is already there. Its page says
# that it drops authorized views, but the provider keeps them: see mergeAccess in its source.
resource "google_bigquery_dataset_iam_member" "grant" {
  for_each = local.grants_on.dataset

  project    = each.value.project
  dataset_id = each.value.id
  role       = each.value.role
  member     = each.value.member

  depends_on = [google_bigquery_dataset.pipeline, google_bigquery_dataset.backup, google_project_iam_custom_role.role]
}

resource "google_bigquery_table_iam_member" "grant" {
  for_each = local.grants_on.table

  project    = each.value.project
  dataset_id = split(".", each.value.id)[0]
  table_id   = split(".", each.value.id)[1]
  role       = each.value.role
  member     = each.value.member

  depends_on = [google_project_service.api]
}

resource "google_data_catalog_policy_tag_iam_member" "grant" {
  for_each = local.grants_on.tag

  policy_tag = each.value.id
  role       = each.value.role
  member     = each.value.member

  depends_on = [google_project_service.api]
}

resource "google_data_catalog_taxonomy_iam_member" "grant" {
  for_each = local.grants_on.taxonomy

  project  = each.value.project
  region   = split("/", each.value.id)[3]
  taxonomy = each.value.id
  role     = each.value.role
  member   = each.value.member

  depends_on = [google_project_service.api]
}

resource "google_service_account_iam_member" "grant" {
  for_each = local.grants_on.account

  service_account_id = local.account_names[each.value.account]
  role               = each.value.role
  member             = each.value.member

  depends_on = [terraform_data.before_data]
}

resource "google_artifact_registry_repository_iam_member" "builder" {
  count = length(local.grants_on.repository)

  project    = local.project
  location   = local.region
  repository = google_artifact_registry_repository.images.repository_id
  role       = local.grants["builder images"].role
  member     = local.grants["builder images"].member
}

resource "google_secret_manager_secret_iam_member" "webhook" {
  count = length(local.grants_on.secret)

  project   = local.project
  secret_id = var.webhook_secret
  role      = local.grants.webhook.role
  member    = local.grants.webhook.member

  depends_on = [google_project_service.api]
}

resource "google_cloud_run_v2_service_iam_member" "invoker" {
  for_each = { for key, grant in local.grants_on.service : trimsuffix(key, " invoker") => grant }

  project  = local.project
  location = local.region
  name     = google_cloudfunctions2_function.function[each.key].name
  role     = each.value.role
  member   = each.value.member

  # A replaced function has a new service of the same name, with an empty policy.
  lifecycle {
    replace_triggered_by = [google_cloudfunctions2_function.function[each.key].id]
  }
}
