# The projects, and the APIs that they need.

locals {
  backup_projects = toset([for backup in local.backups : backup.project])

  apis = { for project in setunion([local.project], local.backup_projects) : project => concat(
    ["bigquery", "bigquerydatatransfer", "iam"],
    local.makes_agents ? ["workloadidentity"] : [],
    project != local.project ? [] : [
      "artifactregistry", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler", "eventarc", "logging",
      "monitoring", "pubsub", "run", "secretmanager", "storage",
    ],
    project == local.project && var.vpc_connector != null ? ["vpcaccess"] : [],
    project == local.project && local.encrypted ? ["cloudkms"] : [],
    project == local.project && length(var.policy_tags) > 0 ? ["datacatalog"] : [],
  ) }

  project_numbers = merge({ unset = "0" }, { for id, project in data.google_project.project : id => project.number })
}

resource "google_project_service" "api" {
  for_each = merge([for project, apis in local.apis : { for api in apis : "${project}/${api}" => { project = project, api = api } }]...)

  project            = each.value.project
  service            = "${each.value.api}.googleapis.com"
  disable_on_destroy = false

  depends_on = [terraform_data.config]
}

# It has no depends_on. That would put the read off whenever an API is added, and Terraform would
# replace every grant that has the project's number in it.
data "google_project" "project" {
  for_each = setsubtract(keys(local.apis), ["unset"])

  project_id = each.key
}
