# The service accounts: those given in var.service_accounts, and the module's own for the rest.

locals {
  purposes = {
    ingest    = "Runs the Ingest function"
    merge     = "Runs the Merge function"
    backup    = "Runs the Backup function"
    watchdog  = "Runs the Watchdog function"
    transfer  = "Runs dataset copies that name no account of their own"
    events    = "Delivers events to Ingest and Merge"
    scheduler = "Calls Backup and Watchdog"
    builder   = "Builds the functions' images"
  }
  accounts = [for name in keys(local.purposes) : name if !(name == "ingest" && var.sweep_only)]
  emails   = merge({ for name, account in google_service_account.account : name => account.email }, var.service_accounts)

  backup_accounts = toset(compact([for backup in local.backups : backup.service_account]))

  # A project's default accounts have addresses of their own. One named example.com:data is data.example.com in them.
  project_in_addresses = join(".", reverse(split(":", local.project)))
  own_addresses = [for email in setunion(values(var.service_accounts), local.backup_accounts) : email if anytrue([
    endswith(email, "@${local.project_in_addresses}.iam.gserviceaccount.com"),
    email == "${local.project_in_addresses}@appspot.gserviceaccount.com",
    email == "${local.project_numbers[local.project]}-compute@developer.gserviceaccount.com",
  ])]
  foreign_accounts = { for name, email in var.service_accounts : name => email if !contains(local.own_addresses, email) }

  # Resource names, by an account's short name or, for a backup's own, its address.
  account_names = merge(
    { for name, email in merge(var.service_accounts, { for email in local.backup_accounts : email => email }) :
      name => "projects/${try(regex("@(.+)\\.iam\\.", email)[0], local.project)}/serviceAccounts/${email}"
    },
    { for name, account in google_service_account.account : name => account.name },
  )
}

resource "google_service_account" "account" {
  for_each = toset([for name in local.accounts : name if var.make_grants && !contains(keys(var.service_accounts), name)])

  project      = local.project
  account_id   = "${var.name}-${each.key}"
  display_name = "${var.name} ${each.key}"
  description  = local.purposes[each.key]

  depends_on = [google_project_service.api]
}
