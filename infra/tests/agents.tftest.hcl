# Google's service agents, and the order of a first apply.

mock_provider "google" {
  source = "./tests/mocks"
}

# Zipping takes most of a plan's time, and functions.tftest.hcl and bundle.tftest.hcl cover it.
mock_provider "archive" {}

override_data {
  target = data.google_project.project["acme-vault"]
  values = { number = "5678" }
}

variables {
  config_file  = "tests/fixtures/two_streams.yaml"
  alert_emails = ["data@example.com"]
  gcloud       = "false"
}

run "first_apply" {
  command = plan

  assert {
    condition = toset(values(google_workload_identity_service_agent.agent)[*].parent) == toset([
      "projects/1234/locations/global/serviceProducers/eventarc.googleapis.com",
      "projects/1234/locations/global/serviceProducers/pubsub.googleapis.com",
      "projects/5678/locations/global/serviceProducers/bigquerydatatransfer.googleapis.com",
    ])
    error_message = "Each agent must be made in the project that uses it."
  }
  assert {
    condition = toset(values(terraform_data.shared_grant)[*].triggers_replace) == toset([for g in [
      ["acme-data", "1234@gcp-sa-eventarc", "eventarc.serviceAgent"], ["acme-data", "1234@gcp-sa-pubsub", "pubsub.serviceAgent"],
      ["acme-data", "1234@gs-project-accounts", "pubsub.publisher"], ["acme-vault", "5678@gcp-sa-bigquerydatatransfer", "bigquerydatatransfer.serviceAgent"],
    ] : "projects add-iam-policy-binding ${g[0]} --member=serviceAccount:service-${g[1]}.iam.gserviceaccount.com --role=roles/${g[2]} --condition=None --project=${g[0]} --format=none"])
    error_message = "Each agent must get its role from a command that destroy does not undo."
  }
  assert {
    condition     = !anytrue([for g in google_project_iam_member.grant : startswith(g.member, "serviceAccount:service-")])
    error_message = "Destroy must take no role on a project from an agent."
  }
  assert {
    condition = [for g in google_service_account_iam_member.grant : [g.service_account_id, g.role] if g.member == "serviceAccount:service-5678@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com"] == [
      ["projects/acme-data/serviceAccounts/freshet-transfer@acme-data.iam.gserviceaccount.com", "roles/iam.serviceAccountTokenCreator"],
    ]
    error_message = "Another project's transfer agent must be able to act as the module's account."
  }
  assert {
    condition     = toset([for g in google_storage_bucket_iam_member.grant : g.role if strcontains(g.member, "gcp-sa-pubsub")]) == toset(["roles/storage.objectCreator", "roles/storage.legacyBucketReader"])
    error_message = "Pub/Sub must be able to write to the module's own bucket."
  }
  assert {
    condition     = local.pause == "sleep 420"
    error_message = "The default wait must cover the 7 minutes that Google names."
  }
}

# A targeted plan holds only what its target waits for.
run "functions_wait_for_agents" {
  command = plan

  plan_options {
    target = [google_cloudfunctions2_function.function]
  }

  assert {
    condition     = length(terraform_data.before_functions.triggers_replace) > 0 && length(terraform_data.shared_grant) == 4 && length(google_workload_identity_service_agent.agent) == 3
    error_message = "The functions must wait for the agents, their roles and the pause."
  }
}

run "transfers_wait_for_agents" {
  command = plan

  plan_options {
    target = [google_bigquery_data_transfer_config.backup]
  }

  assert {
    condition     = length(terraform_data.before_functions.triggers_replace) > 0 && length(terraform_data.shared_grant) == 4 && length(google_workload_identity_service_agent.agent) == 3
    error_message = "The transfers must wait for the agents, their roles and the pause."
  }
}

run "subscriptions_wait_for_agents" {
  command = plan

  plan_options {
    target = [google_pubsub_subscription.landing]
  }

  assert {
    condition     = length(terraform_data.before_functions.triggers_replace) > 0 && length(terraform_data.shared_grant) == 4 && length(google_workload_identity_service_agent.agent) == 3
    error_message = "The subscriptions must wait for the agents, their roles and the pause."
  }
}

run "grants_on_what_others_own" {
  command = plan

  variables {
    config_file     = "tests/fixtures/governed.yaml"
    existing_bucket = true
  }

  assert {
    condition = toset([for g in terraform_data.shared_grant : split(" --condition", g.triggers_replace)[0] if !startswith(g.triggers_replace, "projects ")]) == toset([
      "iam service-accounts add-iam-policy-binding copier@acme-data.iam.gserviceaccount.com --member=serviceAccount:service-5678@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com --role=roles/iam.serviceAccountTokenCreator",
      "storage buckets add-iam-policy-binding gs://acme-landing --member=serviceAccount:service-1234@gcp-sa-pubsub.iam.gserviceaccount.com --role=roles/storage.legacyBucketReader",
      "storage buckets add-iam-policy-binding gs://acme-landing --member=serviceAccount:service-1234@gcp-sa-pubsub.iam.gserviceaccount.com --role=roles/storage.objectCreator",
    ])
    error_message = "An agent's grant on an existing bucket or account must outlast the deployment."
  }
  assert {
    condition     = keys(google_service_account_iam_member.grant) == ["event tokens"] && !anytrue([for g in google_storage_bucket_iam_member.grant : strcontains(g.member, "gcp-sa-")])
    error_message = "No resource may revoke those grants."
  }
}

run "existing_agents" {
  command = plan

  variables {
    existing_agents = true
  }

  assert {
    condition     = length(google_workload_identity_service_agent.agent) + length(terraform_data.shared_grant) == 0 && length(terraform_data.subscription) == 2
    error_message = "The agents must be left alone, and the subscriptions still tuned."
  }
}

run "without_gcloud" {
  command = plan

  variables {
    gcloud = null
  }

  assert {
    condition     = length(terraform_data.subscription) + length(terraform_data.shared_grant) + length(google_workload_identity_service_agent.agent) == 0
    error_message = "Nothing may run gcloud, and no agent may be made that would then lack its role."
  }
  assert {
    condition = length(setsubtract([
      "gcloud workload-identity service-agents generate --service=eventarc.googleapis.com --location=global --project=1234",
      "gcloud projects add-iam-policy-binding acme-data --member=serviceAccount:service-1234@gs-project-accounts.iam.gserviceaccount.com --role=roles/pubsub.publisher --condition=None --project=acme-data --format=none",
      "gcloud projects add-iam-policy-binding acme-data --member=serviceAccount:service-1234@gcp-sa-pubsub.iam.gserviceaccount.com --role=roles/pubsub.subscriber --condition=None --project=acme-data --format=none",
    ], split("\n", output.agent_script))) == 0
    error_message = "The first plan must show the commands that the module leaves out."
  }
}
