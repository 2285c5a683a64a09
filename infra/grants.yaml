# Who may do what with the pipeline's data. Terraform makes these grants, `freshet doctor` looks
# for them, and a test holds them against the API calls that each function makes in the sandbox.
#
# A role without a slash is one of the custom roles. A folder limits a grant to part of a bucket.
# The account `transfer` is each backup's service_account, and `operator` each of var.operators.

custom_roles:
  jobReader: [bigquery.jobs.get]
  rowPolicyLister: [bigquery.rowAccessPolicies.list]
  tagSetter: [bigquery.tables.setCategory]
  transferRunner: [bigquery.transfers.get, bigquery.transfers.update]

grants:
  - scope: landing_bucket
    role: roles/storage.objectViewer
    accounts: [ingest, merge, watchdog]
    why: read and list landed files
  - scope: landing_bucket
    role: roles/storage.bucketViewer
    accounts: [ingest, merge, operator]
    why: define and query Source tables
  - scope: landing_bucket
    role: roles/storage.objectUser
    accounts: [operator]
    why: put and remove files

  - scope: work_bucket
    role: roles/storage.objectViewer
    accounts: [ingest, backup, watchdog]
    why: read the ledger
  - scope: work_bucket
    role: roles/storage.objectUser
    folder: sources/
    accounts: [ingest]
    why: write screened copies and their markers
  - scope: work_bucket
    role: roles/storage.objectUser
    folder: backups/
    accounts: [backup]
    why: record copies and audits
  - scope: work_bucket
    role: roles/storage.objectUser
    folder: watchdog/
    accounts: [watchdog]
    why: record incidents
  - scope: work_bucket
    role: roles/storage.objectUser
    accounts: [merge, operator]
    why: keep the ledger and the logs
  - scope: work_bucket
    role: roles/storage.bucketViewer
    accounts: [merge, operator]
    why: query screened copies

  - scope: wake_topic
    role: roles/pubsub.publisher
    accounts: [ingest, merge, operator]
    why: wake Merge
  - scope: publish_topic
    role: roles/pubsub.publisher
    accounts: [merge, operator]
    why: announce commits and builds

  - scope: project
    role: roles/bigquery.jobUser
    accounts: [merge, backup, operator]
    why: run jobs
  - scope: project
    role: roles/serviceusage.serviceUsageConsumer
    accounts: [operator]
    why: name the project as the quota project of a user's credentials
  - scope: project
    role: jobReader
    accounts: [merge, operator]
    why: join a job that the other submitted
  - scope: project
    role: roles/bigquery.metadataViewer
    accounts: [backup, operator]
    why: read the storage view, which takes a grant on the project

  - scope: source_datasets
    role: roles/bigquery.dataEditor
    accounts: [ingest, merge, operator]
    why: keep Source tables
  - scope: source_datasets
    role: roles/bigquery.metadataViewer
    accounts: [watchdog]
    why: look at Source tables
  - scope: lake_datasets
    role: roles/bigquery.dataEditor
    accounts: [merge, operator]
    why: keep lake and error tables
  - scope: lake_datasets
    role: rowPolicyLister
    accounts: [merge, operator]
    why: see that a rebuild drops no row access policy
  - scope: lake_datasets
    role: roles/bigquery.metadataViewer
    accounts: [watchdog]
    why: look at lake tables
  - scope: mart_datasets
    role: roles/bigquery.dataEditor
    accounts: [merge, operator]
    why: build marts
  - scope: mart_datasets
    role: rowPolicyLister
    accounts: [merge, operator]
    why: see that a build drops no row access policy
  - scope: mart_datasets
    role: roles/bigquery.metadataViewer
    accounts: [watchdog]
    why: look at marts
  - scope: work_dataset
    role: roles/bigquery.dataEditor
    accounts: [merge, operator]
    why: work in scratch tables
  - scope: declared_tables
    role: roles/bigquery.dataViewer
    accounts: [merge, operator]
    why: read declared tables in marts

  - scope: backup_projects
    role: transferRunner
    accounts: [backup, transfer, operator]
    why: start and follow copies
  - scope: backup_projects
    role: roles/bigquery.metadataViewer
    accounts: [backup, operator]
    why: verify copies and audit their storage
  - scope: backup_projects
    role: roles/bigquery.jobUser
    accounts: [transfer]
    why: run copy jobs
  - scope: backup_sources
    role: roles/bigquery.dataViewer
    accounts: [transfer]
    why: read what is copied
  - scope: backup_destinations
    role: roles/bigquery.dataOwner
    accounts: [transfer]
    why: write the copy, for which the service wants to update the dataset and its policy

  # These are made only for var.policy_tags.
  - scope: policy_tags
    role: roles/datacatalog.categoryFineGrainedReader
    accounts: [merge, operator]
    why: read tagged columns in merges, repairs and marts
  - scope: taxonomies
    role: roles/datacatalog.viewer
    accounts: [merge, operator]
    why: look up the tags that it sets
  - scope: tagged_datasets
    role: tagSetter
    accounts: [merge, operator]
    why: give rebuilt, history and scratch tables the lake table's tags
  - scope: copied_tags
    role: roles/datacatalog.categoryFineGrainedReader
    accounts: [transfer]
    why: copy tagged columns
