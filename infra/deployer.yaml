# The roles of whoever applies the module. The output `deployer_roles` lists those that a deployment
# needs, and a test checks that each type of resource in the module is named here.
#
# deployer.tf defines each `scope` and `if`. A role without `if` is always needed.

- {role: roles/serviceusage.serviceUsageAdmin, scope: projects, for: [google_project_service]}
- {role: roles/storage.admin, scope: project, for: [google_storage_bucket, google_storage_bucket_object, google_storage_bucket_iam_member]}
- {role: roles/bigquery.dataOwner, scope: project, for: [google_bigquery_dataset, google_bigquery_dataset_iam_member]}
- {role: roles/bigquery.admin, scope: backup_projects, for: [google_bigquery_data_transfer_config]}
- {role: roles/artifactregistry.admin, scope: project, for: [google_artifact_registry_repository, google_artifact_registry_repository_iam_member]}
- {role: roles/cloudscheduler.admin, scope: project, for: [google_cloud_scheduler_job]}
- {role: roles/logging.configWriter, scope: project, for: [google_logging_metric]}
- {role: roles/monitoring.alertPolicyEditor, scope: project, for: [google_monitoring_alert_policy]}
- {role: roles/monitoring.notificationChannelEditor, scope: project, for: [google_monitoring_notification_channel]}
- {role: roles/iam.serviceAccountUser, scope: project, if: no_deployer}
- {role: roles/iam.serviceAccountUser, scope: given_accounts, if: no_deployer}

- {role: roles/cloudfunctions.developer, scope: project, if: no_grants, for: [google_cloudfunctions2_function]}
- {role: roles/pubsub.editor, scope: project, if: no_grants, for: [google_pubsub_topic, google_pubsub_subscription]}
- {role: roles/storage.bucketViewer, scope: existing_bucket, if: no_grants}

- {role: roles/cloudfunctions.admin, scope: project, if: grants, for: [google_cloudfunctions2_function, google_cloud_run_v2_service_iam_member]}
- {role: roles/pubsub.admin, scope: project, if: grants, for: [google_pubsub_topic, google_pubsub_subscription, google_pubsub_topic_iam_member]}
- {role: roles/resourcemanager.projectIamAdmin, scope: projects, if: grants, for: [google_project_iam_member]}
- {role: roles/iam.roleAdmin, scope: projects, if: grants, for: [google_project_iam_custom_role]}
- {role: roles/iam.serviceAccountAdmin, scope: project, if: grants, for: [google_service_account, google_service_account_iam_member]}
- {role: roles/iam.serviceAccountAdmin, scope: given_accounts, if: grants}
- {role: roles/storage.admin, scope: existing_bucket, if: grants}
- {role: roles/bigquery.dataOwner, scope: declared_tables, if: grants, for: [google_bigquery_table_iam_member]}
- {role: roles/secretmanager.admin, scope: secret, if: grants, for: [google_secret_manager_secret_iam_member]}
- {role: roles/datacatalog.categoryAdmin, scope: taxonomies, if: grants, for: [google_data_catalog_policy_tag_iam_member, google_data_catalog_taxonomy_iam_member]}

- {role: roles/workloadidentity.admin, scope: projects, if: agents, for: [google_workload_identity_service_agent]}
- {role: roles/cloudkms.admin, scope: keys, if: agents}
