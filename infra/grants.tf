# Every grant that the pipeline needs, as data. iam.tf makes them, and the output `grants` lists them.
# A holder is one of the accounts, such as merge; an agent, such as my-project/pubsub; or an IAM member.

locals {
  policy = yamldecode(file("${path.module}/grants.yaml"))

  taxonomies = toset([for tag in var.policy_tags : split("/policyTags/", tag)[0]])
  # BigQuery copies no tagged table to another location.
  local_backups = [for backup in local.backups : backup if lower(backup.location) == lower(local.location)]

  # The resources of each scope. One that belongs to a backup carries that backup's account.
  scopes = {
    project         = [{ kind = "project", project = local.project, id = local.project }]
    landing_bucket  = [{ kind = "bucket", project = local.project, id = local.bucket }]
    work_bucket     = [{ kind = "bucket", project = local.project, id = local.work_bucket }]
    wake_topic      = [{ kind = "topic", project = local.project, id = local.wake_topic }]
    publish_topic   = [for name in local.publish_to[*] : { kind = "topic", project = local.project, id = name }]
    source_datasets = [for name in local.source_datasets : { kind = "dataset", project = local.project, id = name }]
    lake_datasets   = [for name in local.lake_datasets : { kind = "dataset", project = local.project, id = name }]
    mart_datasets   = [for name in local.mart_datasets : { kind = "dataset", project = local.project, id = name }]
    work_dataset    = [for name in local.work_datasets : { kind = "dataset", project = local.project, id = name }]
    declared_tables = [for t in local.declarations : { kind = "table", project = coalesce(t.project, local.project), id = "${t.dataset}.${t.table}" }]

    backup_projects     = [for b in local.backups : { kind = "project", project = b.project, id = b.project, transfer = b.service_account }]
    backup_sources      = [for b in local.backups : { kind = "dataset", project = local.project, id = b.from, transfer = b.service_account }]
    backup_destinations = [for b in local.backups : { kind = "dataset", project = b.project, id = b.dataset, transfer = b.service_account }]

    policy_tags     = [for tag in var.policy_tags : { kind = "tag", project = split("/", tag)[1], id = tag }]
    taxonomies      = [for name in local.taxonomies : { kind = "taxonomy", project = split("/", name)[1], id = name }]
    tagged_datasets = [for name in setunion(local.lake_datasets, local.work_datasets) : { kind = "dataset", project = local.project, id = name } if length(var.policy_tags) > 0]
    copied_tags     = flatten([for b in local.local_backups : [for tag in var.policy_tags : { kind = "tag", project = split("/", tag)[1], id = tag, transfer = b.service_account }]])
  }

  data_grant_list = flatten([for grant in local.policy.grants : [for target in local.scopes[grant.scope] : [for account in grant.accounts : [
    for holder in(account == "operator" ? tolist(var.operators) : [account == "transfer" ? try("serviceAccount:${target.transfer}", account) : account]) : {
      holder = holder, role = grant.role, kind = target.kind, project = target.project, id = target.id, why = grant.why
      folder = try(grant.folder, "")
      condition = try({
        title      = "Only ${grant.folder}"
        expression = "resource.name.startsWith(\"projects/_/buckets/${target.id}/objects/${grant.folder}\")"
      }, null)
    } if strcontains(holder, ":") || contains(keys(local.emails), holder)
  ]]]])
  data_grants = { for key, same in { for grant in local.data_grant_list :
    trimspace("${grant.holder} ${grant.role} ${grant.kind} ${contains(["dataset", "table"], grant.kind) ? "${grant.project}." : ""}${grant.id} ${grant.folder}") => grant...
  } : key => same[0] }

  custom_roles = { for key, same in { for grant in local.data_grants : "${grant.project}/${grant.role}" => grant... if !strcontains(grant.role, "/") } : key => {
    project     = same[0].project
    role_id     = "${replace(var.name, "-", "_")}_${same[0].role}"
    title       = "${var.name} ${same[0].role}"
    permissions = local.policy.custom_roles[same[0].role]
  } }

  # What the build and the delivery of calls need. upgrades.tf names some of these keys.
  service_grants = merge(
    {
      "builder images" = { holder = "builder", role = "roles/artifactregistry.writer", kind = "repository", id = local.image_repository, why = "store the functions' images" }
      "builder logs"   = { holder = "builder", role = "roles/logging.logWriter", kind = "project", id = local.project, why = "write the build's log" }
      "builder sources" = {
        holder = "builder", role = "roles/storage.objectViewer", kind = "project", id = local.project
        why    = "read the copy of the bundle, in a bucket that Cloud Run functions makes on first use"
        condition = {
          title      = "Only function sources"
          expression = join(" || ", [for start in ["gcf-v2-sources-", "gcf-v2-uploads-", "run-sources-"] : "resource.name.startsWith(\"projects/_/buckets/${start}\")"])
        }
      }
      "event receiver" = { holder = "events", role = "roles/eventarc.eventReceiver", kind = "project", id = local.project, why = "receive events" }
      "event tokens" = {
        holder = "${local.project}/pubsub", role = "roles/iam.serviceAccountTokenCreator", kind = "account", id = "events"
        why    = "sign deliveries, where the agent dates from 8 April 2021 or before"
      }
      "dead letters" = { holder = "${local.project}/pubsub", role = "roles/pubsub.publisher", kind = "topic", id = local.dead_letter_topic, why = "forward dead letters" }
    },
    { for name, function in local.functions : "${name} invoker" => {
      holder = function.caller, role = "roles/run.invoker", kind = "service", id = "${var.name}-${name}", why = "call the function"
    } },
    { for secret in compact([var.webhook_secret]) : "webhook" => {
      holder = "watchdog", role = "roles/secretmanager.secretAccessor", kind = "secret", id = secret, why = "read the webhook's URL"
    } },
  )

  doctor_grants = { for pair in setproduct(var.operators, [
    "roles/cloudfunctions.viewer", "roles/cloudscheduler.viewer", "roles/eventarc.viewer", "roles/iam.securityReviewer", "roles/pubsub.viewer",
  ]) : "${pair[0]} ${pair[1]}" => { holder = pair[0], role = pair[1], kind = "project", id = local.project, why = "run `freshet doctor`" } }

  members = merge({ for name, email in local.emails : name => "serviceAccount:${email}" }, local.agent_members)

  grants = { for key, grant in merge(local.data_grants, local.service_grants, local.agent_grants, local.doctor_grants, local.deployer_grants) : key => {
    holder    = grant.holder
    member    = strcontains(grant.holder, ":") ? grant.holder : local.members[grant.holder]
    role      = try("projects/${grant.project}/roles/${local.custom_roles["${grant.project}/${grant.role}"].role_id}", grant.role)
    kind      = grant.kind
    project   = try(grant.project, local.project)
    account   = grant.kind == "account" ? grant.id : null
    id        = grant.kind == "account" && !strcontains(grant.id, "@") ? local.emails[grant.id] : grant.id
    condition = try(grant.condition, null)
    shared    = try(grant.shared, false)
    why       = grant.why
  } }
}
