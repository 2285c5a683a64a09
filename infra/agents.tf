# Google's service agents. A project has one for each service, and all its teams share it.

locals {
  makes_agents = var.make_grants && var.gcloud != null && !var.existing_agents

  agent_domains = {
    artifactregistry     = "gcp-sa-artifactregistry"
    bigquery             = "bigquery-encryption"
    bigquerydatatransfer = "gcp-sa-bigquerydatatransfer"
    cloudbuild           = "gcp-sa-cloudbuild"
    cloudfunctions       = "gcf-admin-robot"
    eventarc             = "gcp-sa-eventarc"
    pubsub               = "gcp-sa-pubsub"
    run                  = "serverless-robot-prod"
    storage              = "gs-project-accounts"
  }
  agent_members = { for pair in setproduct(keys(local.apis), keys(local.agent_domains)) : "${pair[0]}/${pair[1]}" => format(
    "serviceAccount:%s-%s@%s.iam.gserviceaccount.com",
    pair[1] == "bigquery" ? "bq" : "service", local.project_numbers[pair[0]], local.agent_domains[pair[1]],
  ) }
  pubsub_agent = local.agent_members["${local.project}/pubsub"]

  # A service may run as an account of another project once its agent may act as that. Triggers and Scheduler jobs may not.
  foreign_callers = setintersection(keys(local.foreign_accounts), ["events", "scheduler"])
  foreign_runners = flatten([for name, email in local.foreign_accounts : [
    for service in name == "builder" ? ["cloudbuild"] : ["cloudfunctions", "run"] : { service = service, email = email }
  ] if contains(local.accounts, name)])

  # Google makes an agent on its service's first use, which is too late for that use or for a grant.
  early_agents = merge(
    { for service in setunion(["eventarc", "pubsub"], local.foreign_runners[*].service, local.encrypted ? ["artifactregistry", "cloudfunctions", "run"] : []) :
      "${local.project}/${service}" => { project = local.project, service = service }
    },
    { for project in local.backup_projects : "${project}/bigquerydatatransfer" => { project = project, service = "bigquerydatatransfer" } },
  )

  # The transfer agent can already act as the accounts of its own project.
  foreign_transfers = [for backup in local.backups : backup if(
    backup.service_account == null ? var.make_grants && backup.project != local.project : !endswith(backup.service_account, "@${backup.project}.iam.gserviceaccount.com")
  )]

  # A grant is shared if it is on something that the module did not make: others may depend on it too.
  agent_grant_list = concat(
    # An agent that is made on request does not get its usual role from Google.
    [for key, agent in local.early_agents : {
      holder = key, role = "roles/${agent.service}.serviceAgent", kind = "project", project = agent.project, id = agent.project
      shared = true, why = "do its service's work"
    }],
    [for id in var.sweep_only ? [] : [local.project] : {
      holder = "${id}/storage", role = "roles/pubsub.publisher", kind = "project", project = id, id = id
      shared = true, why = "publish the bucket's events, to a topic that Eventarc makes"
    }],
    # tune-subscription.sh otherwise grants this on the two subscriptions alone. Their names cannot be known here.
    [for id in var.make_grants && var.gcloud != null ? [] : [local.project] : {
      holder = "${id}/pubsub", role = "roles/pubsub.subscriber", kind = "project", project = id, id = id
      shared = true, why = "take dead letters from the triggers' subscriptions"
    }],
    [for role in length(local.streams) == 0 ? [] : ["roles/storage.objectCreator", "roles/storage.legacyBucketReader"] : {
      holder = "${local.project}/pubsub", role = role, kind = "bucket", project = local.project, id = local.bucket
      shared = var.existing_bucket, why = "write a topic's messages as files"
    }],
    [for backup in local.foreign_transfers : {
      holder = "${backup.project}/bigquerydatatransfer", role = "roles/iam.serviceAccountTokenCreator", kind = "account", project = local.project
      id     = coalesce(backup.service_account, "transfer"), shared = backup.service_account != null, why = "run copies as an account of another project"
    }],
    [for runner in local.foreign_runners : {
      holder = "${local.project}/${runner.service}", role = "roles/iam.serviceAccountTokenCreator", kind = "account", project = local.project
      id     = runner.email, shared = true, why = "run functions and builds as an account of another project"
    }],
    [for use in local.key_uses : {
      holder = use.agent, role = "roles/cloudkms.cryptoKeyEncrypterDecrypter", kind = "key", project = split("/", use.key)[1], id = use.key
      shared = true, why = "encrypt and decrypt"
    }],
  )
  agent_grants = { for key, same in { for grant in local.agent_grant_list : "${grant.holder} ${grant.role} ${grant.kind} ${grant.id}" => grant... } : key => same[0] }

  gcloud_groups = { project = "projects", bucket = "storage buckets", account = "iam service-accounts", key = "kms keys" }
  shared_grants = { for key, grant in local.agent_grants : key => join(" ", [
    local.gcloud_groups[grant.kind], "add-iam-policy-binding", grant.kind == "bucket" ? "gs://${grant.id}" : grant.id,
    "--member=${local.agent_members[grant.holder]}", "--role=${grant.role}", "--condition=None", "--project=${grant.project}", "--format=none",
  ]) if grant.shared }

  # The same work as the resources below, for an administrator to do instead.
  agent_script = join("\n", concat(
    [for project, apis in local.apis : "gcloud services enable ${join(" ", formatlist("%s.googleapis.com", sort(setunion(apis, ["workloadidentity"]))))} --project=${project}"],
    [for agent in local.early_agents :
      "gcloud workload-identity service-agents generate --service=${agent.service}.googleapis.com --location=global --project=${local.project_numbers[agent.project]}"
    ],
    ["gcloud storage service-agent --project=${local.project}"],
    [for project in local.encrypted_dataset_projects : "bq show --encryption_service_account --project_id=${project}"],
    [for arguments in local.shared_grants : "gcloud ${arguments}"],
  ))
}

resource "google_workload_identity_service_agent" "agent" {
  for_each = { for key, agent in local.early_agents : key => agent if local.makes_agents }

  parent = "projects/${local.project_numbers[each.value.project]}/locations/global/serviceProducers/${each.value.service}.googleapis.com"

  depends_on = [google_project_service.api]
}

# Cloud Storage and BigQuery make their agents when asked for the address.
data "google_storage_project_service_account" "agent" {
  count = local.makes_agents ? 1 : 0

  project = local.project

  depends_on = [google_project_service.api]
}

data "google_bigquery_default_service_account" "agent" {
  for_each = toset([for project in local.encrypted_dataset_projects : project if local.makes_agents])

  project = each.key

  depends_on = [google_project_service.api]
}

# An IAM resource would revoke its grant on destroy, and has no setting to leave it. This only adds.
resource "terraform_data" "shared_grant" {
  for_each = { for key, arguments in local.shared_grants : key => arguments if local.makes_agents }

  triggers_replace = each.value

  provisioner "local-exec" {
    interpreter = ["sh"]
    command     = "${path.module}/retry-gcloud.sh"
    environment = { GCLOUD = var.gcloud, ARGUMENTS = each.value }
  }

  depends_on = [
    data.google_bigquery_default_service_account.agent,
    data.google_storage_project_service_account.agent,
    google_workload_identity_service_agent.agent,
  ]
}
