# What whoever applies needs, from deployer.yaml.

locals {
  deployer_conditions = {
    grants      = var.make_grants
    no_grants   = !var.make_grants
    agents      = local.makes_agents
    no_deployer = var.deployer == null
  }
  deployer_scopes = {
    project         = ["project ${local.project}"]
    projects        = [for id in keys(local.apis) : "project ${id}"]
    backup_projects = [for id in local.backup_projects : "project ${id}"]
    existing_bucket = var.existing_bucket ? ["bucket ${local.bucket}"] : []
    declared_tables = [for table in local.scopes.declared_tables : "table ${table.project}.${table.id}" if table.project != local.project]
    secret          = [for id in compact([var.webhook_secret]) : "secret ${id}"]
    keys            = [for use in local.key_uses : "key ${use.key}"]
    taxonomies      = [for taxonomy in local.taxonomies : "taxonomy ${taxonomy}"]
    given_accounts = [
      for email in setunion(values(var.service_accounts), local.backup_accounts) : "account ${email}"
      if !contains(local.own_addresses, email)
    ]
  }
  deployer_roles = { for pair in distinct(flatten([
    for rule in yamldecode(file("${path.module}/deployer.yaml")) : [for on in local.deployer_scopes[rule.scope] : { on = on, role = rule.role }]
    if can(rule.if) ? local.deployer_conditions[rule.if] : true
  ])) : pair.on => pair.role... }

  # A named deployer may act as the pipeline's accounts alone, instead of as every account in the project.
  deployer_grants = { for account in setunion(keys(local.emails), local.backup_accounts) : "deployer acts as ${account}" => {
    holder = var.deployer, role = "roles/iam.serviceAccountUser", kind = "account", id = account, why = "attach the account to a function, job or transfer"
  } if var.deployer != null }
}
