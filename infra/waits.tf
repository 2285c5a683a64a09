# A new grant takes minutes to work, and the provider does not wait for that or try again.

locals {
  pause = var.make_grants && var.grant_wait_seconds > 0 ? "sleep ${var.grant_wait_seconds}" : "exit 0"
}

# Whatever holds data waits for this: it cannot be made with a key that its agent may not use yet.
resource "terraform_data" "before_data" {
  triggers_replace = [for key, grant in local.agent_grants : key if grant.kind == "key"]

  provisioner "local-exec" {
    command = local.encrypted ? local.pause : "exit 0"
  }

  depends_on = [google_project_service.api, terraform_data.shared_grant]
}

# The functions, transfers and topic subscriptions wait for this. A function that met an event before
# its grants would acknowledge it as a permanent error. A change of operators causes no wait.
resource "terraform_data" "before_functions" {
  triggers_replace = { for key, grant in local.grants : key => grant.member if !contains(var.operators, grant.holder) }

  provisioner "local-exec" {
    command = local.pause
  }

  depends_on = [
    google_artifact_registry_repository_iam_member.builder,
    google_bigquery_dataset_iam_member.grant,
    google_bigquery_table_iam_member.grant,
    google_data_catalog_policy_tag_iam_member.grant,
    google_data_catalog_taxonomy_iam_member.grant,
    google_project_iam_member.grant,
    google_pubsub_topic_iam_member.grant,
    google_secret_manager_secret_iam_member.webhook,
    google_service_account_iam_member.grant,
    google_storage_bucket_iam_member.grant,
    terraform_data.before_data,
  ]
}
