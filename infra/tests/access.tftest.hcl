# Who applies, and a team that brings its own accounts and grants.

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
  config_file    = "tests/fixtures/governed.yaml"
  alert_emails   = ["data@example.com"]
  gcloud         = "false"
  webhook_secret = "hook"
  operators      = ["group:data@example.com"]
}

run "deployer_roles" {
  command = plan

  assert {
    condition = { for on, roles in output.deployer_roles : on => toset([for role in roles : trimprefix(role, "roles/")]) } == {
      "project acme-data" = toset([
        "artifactregistry.admin", "bigquery.dataOwner", "cloudfunctions.admin", "cloudscheduler.admin", "iam.roleAdmin", "iam.serviceAccountAdmin",
        "iam.serviceAccountUser", "logging.configWriter", "monitoring.alertPolicyEditor", "monitoring.notificationChannelEditor", "pubsub.admin",
        "resourcemanager.projectIamAdmin", "serviceusage.serviceUsageAdmin", "storage.admin", "workloadidentity.admin",
      ])
      "project acme-vault"          = toset(["bigquery.admin", "iam.roleAdmin", "resourcemanager.projectIamAdmin", "serviceusage.serviceUsageAdmin", "workloadidentity.admin"])
      "secret hook"                 = toset(["secretmanager.admin"])
      "table acme-finance.fx.rates" = toset(["bigquery.dataOwner"])
    }
    error_message = "The deployer's roles must be those of docs/deploy-reference.md."
  }
}

run "policy_tags" {
  command = plan

  variables {
    config_file = "tests/fixtures/two_backups.yaml"
    policy_tags = ["projects/acme-rules/locations/us/taxonomies/1/policyTags/2"]
  }
  plan_options {
    target = [terraform_data.before_functions]
  }

  assert {
    condition = toset([for g in google_data_catalog_policy_tag_iam_member.grant : "${regex(":(.+)@", g.member)[0]} ${g.role} ${g.policy_tag}"]) == toset([
      for holder in ["freshet-merge", "data", "near"] : "${holder} roles/datacatalog.categoryFineGrainedReader ${one(var.policy_tags)}"
    ])
    error_message = "Merge, the operators and a copy within the location must read the tag, before the functions run. A copy to another location cannot use it."
  }
  assert {
    condition = toset([for g in google_data_catalog_taxonomy_iam_member.grant : "${regex(":(.+)@", g.member)[0]} ${g.role} ${g.taxonomy}"]) == toset([
      for holder in ["freshet-merge", "data"] : "${holder} roles/datacatalog.viewer projects/acme-rules/locations/us/taxonomies/1"
    ])
    error_message = "Whoever sets a tag needs datacatalog.taxonomies.get."
  }
  assert {
    condition = google_project_iam_custom_role.role["acme-data/tagSetter"].permissions == toset(["bigquery.tables.setCategory"]) && toset([
      for g in google_bigquery_dataset_iam_member.grant : "${regex(":(.+)@", g.member)[0]} ${g.dataset_id}" if g.role == "projects/acme-data/roles/freshet_tagSetter"
    ]) == toset(["freshet-merge lake", "freshet-merge lake_work", "data lake", "data lake_work"])
    error_message = "Merge and the operators must be able to set tags where Freshet makes tables like the lake table."
  }
}

run "named_deployer" {
  command = plan

  variables {
    deployer         = "serviceAccount:ci@acme-tools.iam.gserviceaccount.com"
    service_accounts = { builder = "shared-builder@acme-tools.iam.gserviceaccount.com" }
  }

  assert {
    condition     = !contains(output.deployer_roles["project acme-data"], "roles/iam.serviceAccountUser")
    error_message = "A named deployer must not need to act as every account in the project."
  }
  assert {
    condition = toset([for g in google_service_account_iam_member.grant : regex("([^/]+)@", g.service_account_id)[0] if g.member == var.deployer && g.role == "roles/iam.serviceAccountUser"]) == toset([
      "copier", "freshet-backup", "freshet-events", "freshet-ingest", "freshet-merge", "freshet-scheduler", "freshet-transfer", "freshet-watchdog", "shared-builder",
    ])
    error_message = "It must be able to act as each account of the pipeline."
  }
  assert {
    condition = !contains(keys(google_service_account.account), "builder") && alltrue([for f in google_cloudfunctions2_function.function :
      f.build_config[0].service_account == "projects/acme-tools/serviceAccounts/shared-builder@acme-tools.iam.gserviceaccount.com"
    ])
    error_message = "A given account must be used in place of the module's."
  }
}

run "own_accounts_and_grants" {
  command = plan

  variables {
    make_grants      = false
    service_accounts = { for name in ["ingest", "merge", "backup", "watchdog", "events", "scheduler", "builder"] : name => "our-${name}@acme-data.iam.gserviceaccount.com" }
  }

  assert {
    condition = 0 == sum([for made in [
      google_service_account.account, google_project_iam_custom_role.role, google_project_iam_member.grant, google_project_iam_member.doctor,
      google_storage_bucket_iam_member.grant, google_pubsub_topic_iam_member.grant, google_bigquery_dataset_iam_member.grant,
      google_bigquery_table_iam_member.grant, google_service_account_iam_member.grant, google_artifact_registry_repository_iam_member.builder,
      google_secret_manager_secret_iam_member.webhook, google_cloud_run_v2_service_iam_member.invoker,
      google_workload_identity_service_agent.agent, terraform_data.shared_grant,
    ] : length(made)]) && alltrue([for s in terraform_data.subscription : s.input.PUBSUB_AGENT == ""])
    error_message = "The module must make no IAM change."
  }
  assert {
    condition = alltrue([for name, f in google_cloudfunctions2_function.function : f.service_config[0].service_account_email == "our-${name}@acme-data.iam.gserviceaccount.com"]) && (
      google_cloudfunctions2_function.function["watchdog"].service_config[0].secret_environment_variables[0].secret == "hook"
    )
    error_message = "The functions must run as the given accounts, and the Watchdog must keep its secret."
  }
  assert {
    condition = length(setsubtract([
      "our-merge roles/bigquery.dataViewer table acme-finance fx.rates",
      "our-merge projects/acme-data/roles/freshet_jobReader project acme-data acme-data",
      "our-builder roles/artifactregistry.writer repository acme-data freshet",
      "our-events roles/run.invoker service acme-data freshet-ingest",
      "our-watchdog roles/secretmanager.secretAccessor secret acme-data hook",
      "copier roles/bigquery.dataOwner dataset acme-vault kept",
      "data roles/iam.securityReviewer project acme-data acme-data",
      "service-1234 roles/iam.serviceAccountTokenCreator account acme-data our-events@acme-data.iam.gserviceaccount.com",
      "service-1234 roles/pubsub.subscriber project acme-data acme-data",
    ], [for g in output.grants : "${regex(":(.+)@", g.member)[0]} ${g.role} ${g.kind} ${g.project} ${g.id}"])) == 0
    error_message = "The output must list every kind of grant, declared tables included."
  }
  assert {
    condition = output.custom_roles["acme-data/jobReader"].permissions == ["bigquery.jobs.get"] && (
      output.grants["ingest roles/storage.objectUser bucket acme-work sources/"].condition.expression == "resource.name.startsWith(\"projects/_/buckets/acme-work/objects/sources/\")"
    )
    error_message = "The outputs must have the custom roles and the conditions."
  }
  assert {
    condition     = !anytrue([for role in flatten(values(output.deployer_roles)) : can(regex("IamAdmin|roleAdmin|serviceAccountAdmin|workloadidentity|secretmanager", role))])
    error_message = "The deployer must need no role that only serves grants."
  }
}

# The first of the two applies in docs/deploy.md.
run "what_the_grants_are_made_on" {
  command = plan

  variables {
    make_grants      = false
    service_accounts = { for name in ["ingest", "merge", "backup", "watchdog", "events", "scheduler", "builder"] : name => "our-${name}@acme-data.iam.gserviceaccount.com" }
  }
  plan_options {
    target = [terraform_data.before_functions]
  }

  assert {
    condition = [
      google_storage_bucket.landing[0].name, google_storage_bucket.work.name, google_bigquery_dataset.pipeline["lake"].dataset_id,
      google_bigquery_dataset.backup["acme-vault.kept"].dataset_id, google_pubsub_topic.wake.name, google_pubsub_topic.dead_letters.name,
      google_artifact_registry_repository.images.repository_id,
    ] == ["acme-landing", "acme-work", "lake", "kept", "freshet-merge", "freshet-dead-letters", "freshet"]
    error_message = "The target must make everything that is granted before the functions."
  }
}

run "own_grants_without_accounts" {
  command = plan

  variables {
    make_grants = false
  }

  expect_failures = [var.service_accounts]
}

run "own_grants_without_a_backup_account" {
  command = plan

  variables {
    config_file      = "tests/fixtures/two_streams.yaml"
    make_grants      = false
    service_accounts = { for name in ["ingest", "merge", "backup", "watchdog", "events", "scheduler", "builder"] : name => "our-${name}@acme-data.iam.gserviceaccount.com" }
  }

  expect_failures = [terraform_data.config]
}

run "accounts_of_another_project" {
  command = plan

  variables {
    config_file = "tests/fixtures/minimal.yaml"
    service_accounts = {
      merge     = "merge@acme-tools.iam.gserviceaccount.com"
      builder   = "91234-compute@developer.gserviceaccount.com"
      events    = "1234-compute@developer.gserviceaccount.com"
      scheduler = "acme-data@appspot.gserviceaccount.com"
    }
  }

  assert {
    condition = toset([for g in terraform_data.shared_grant : split(" --condition", g.triggers_replace)[0] if startswith(g.triggers_replace, "iam ")]) == toset([
      for pair in [["merge", "serverless-robot-prod"], ["merge", "gcf-admin-robot"], ["builder", "gcp-sa-cloudbuild"]] :
      "iam service-accounts add-iam-policy-binding ${var.service_accounts[pair[0]]} --member=serviceAccount:service-1234@${pair[1]}.iam.gserviceaccount.com --role=roles/iam.serviceAccountTokenCreator"
    ])
    error_message = "Each agent must be able to act as the accounts of another project that it runs, and as no other."
  }
  assert {
    condition     = length(setsubtract(["acme-data/run", "acme-data/cloudfunctions", "acme-data/cloudbuild"], keys(google_workload_identity_service_agent.agent))) == 0
    error_message = "Those agents must exist before their grants."
  }
}

run "scheduler_of_another_project" {
  command = plan

  variables {
    service_accounts = { scheduler = "caller@acme-tools.iam.gserviceaccount.com" }
  }

  expect_failures = [terraform_data.config]
}

run "malformed_names" {
  command = plan

  variables {
    service_accounts   = { merge = "serviceAccount:merge@acme-data.iam.gserviceaccount.com" }
    deployer           = "ci@example.com"
    grant_wait_seconds = -1
    policy_tags        = ["projects/acme-rules/locations/us/taxonomies/1"]
  }

  expect_failures = [var.service_accounts, var.deployer, var.grant_wait_seconds, var.policy_tags]
}
