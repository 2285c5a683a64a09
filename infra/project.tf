locals {
  services = concat(
    [for service in [
      "artifactregistry", "bigquery", "bigquerydatatransfer", "cloudbuild", "cloudfunctions", "cloudresourcemanager",
      "cloudscheduler", "eventarc", "iam", "logging", "monitoring", "pubsub", "run", "secretmanager", "storage",
    ] : { project = local.project, service = service }],
    [for pair in setproduct(local.other_projects, ["bigquery", "bigquerydatatransfer", "iam"]) : { project = pair[0], service = pair[1] }],
  )
  other_projects = setsubtract([for backup in local.backups : backup.project], [local.project])
}

resource "google_project_service" "api" {
  for_each = { for api in local.services : "${api.project}/${api.service}" => api }

  project            = each.value.project
  service            = "${each.value.service}.googleapis.com"
  disable_on_destroy = false

  depends_on = [terraform_data.config]
}

data "google_project" "project" {
  for_each = setunion([local.project], local.other_projects)

  project_id = each.key

  depends_on = [google_project_service.api]
}

# Reading it makes Cloud Storage create its agent.
data "google_storage_project_service_account" "agent" {
  project = local.project

  depends_on = [google_project_service.api]
}

locals {
  pubsub_agent = "serviceAccount:service-${data.google_project.project[local.project].number}@gcp-sa-pubsub.iam.gserviceaccount.com"
}
