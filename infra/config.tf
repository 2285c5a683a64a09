# freshet.yaml, read as shared/config reads it. The defaults here are held against that package's by
# tests/fixtures/*.expected.json, which both Terraform's tests and Go's check.

locals {
  main = { for key, value in yamldecode(trimprefix(file(var.config_file), "\ufeff")) : key => value if !startswith(key, "x-") }

  # Included files add to these four, and paths in them are relative to the main file too.
  kinds          = ["sources", "marts", "declarations", "backups"]
  matches        = { for pattern in distinct(flatten([for list in [try(local.main.include, null)] : list if list != null])) : pattern => fileset(dirname(var.config_file), pattern) }
  included_files = setsubtract(flatten([for names in local.matches : tolist(names)]), [basename(var.config_file)])
  documents = concat([local.main], [for text in [for name in local.included_files : trimprefix(file("${dirname(var.config_file)}/${name}"), "\ufeff")] :
    yamldecode(can(regex("(?m)^\\s*[^#\\s]", text)) ? text : "{}")
  ])
  item_names = flatten([for document in local.documents : [for kind in local.kinds : [for name in try(keys(document[kind]), []) : "${kind}.${name}"]]])
  repeated   = [for name, uses in { for name in local.item_names : name => true... } : name if length(uses) > 1]
  written = merge({ for key, value in local.main : key => value if key != "include" }, {
    for kind in local.kinds : kind => merge([for document in local.documents : try(merge(document[kind], {}), {})]...)
  })

  # Variables are expanded in the decoded values, never in descriptions, and only in the forms ${WORD} and ${WORD:-default}.
  # A doubled dollar sign keeps the reference as text.
  undescribed = replace(jsonencode(local.written), "/\"description\":\"(?:[^\"\\\\]|\\\\.)*\"/", "\"description\":\"\"")
  pieces      = regexall("\\$?\\$\\{\\w+(?::-(?:[^}\"\\\\]|\\\\.)*)?\\}|[^$]+|\\$", local.undescribed)
  references  = { for piece in distinct(local.pieces) : piece => regex("^..(?P<name>\\w+)(?::-(?P<default>.*))?.$", piece) if startswith(piece, "$${") }
  variables   = { for name in distinct(values(local.references)[*].name) : name => var.config_variables[name] if lookup(var.config_variables, name, "") != "" }
  unset       = distinct([for reference in local.references : reference.name if reference.default == null && !can(local.variables[reference.name])])
  expansions = { for piece, reference in local.references : piece => try(
    regex("^\"(.*)\"$", jsonencode(local.variables[reference.name]))[0], reference.default == null ? "unset" : reference.default
  ) }
  config = jsondecode(join("", [for piece in local.pieces :
    lookup(local.expansions, piece, length(piece) > 1 && startswith(piece, "$") ? substr(piece, 1, -1) : piece)
  ]))

  # The placeholders let a plan get as far as the messages of terraform_data.config.
  places      = ["project", "location", "region", "bucket", "work_bucket"]
  project     = try(coalesce(tostring(local.config.project)), "unset")
  location    = try(coalesce(tostring(local.config.location)), "unset")
  region      = try(coalesce(tostring(local.config.region)), "unset")
  bucket      = try(coalesce(tostring(local.config.bucket)), "unset")
  work_bucket = try(coalesce(tostring(local.config.work_bucket)), "unset-work")
  wake_topic  = try(coalesce(tostring(local.config.wake_topic)), "freshet-merge")
  publish_to  = try(coalesce(tostring(local.config.publish_to)), null)
  timezone    = try(coalesce(tostring(local.config.timezone)), "UTC")

  unit_seconds = { d = 86400, h = 3600, m = 60, s = 1, ms = 0.001 }
  durations = {
    function = { text = try(local.config.timeouts.function, null), default = 540 }
    sweep    = { text = try(local.config.schedules.sweep, null), default = 900 }
    backup   = { text = try(local.config.schedules.backup, null), default = 3600 }
    watchdog = { text = try(local.config.schedules.watchdog, null), default = 900 }
  }
  written_seconds = { for key, duration in local.durations : key => ceil(sum(concat([0], [
    for part in try(regexall("([0-9.]+)(ms|[dhms])", duration.text), []) : part[0] * local.unit_seconds[part[1]]
  ]))) }
  seconds = { for key, seconds in local.written_seconds : key => seconds > 0 ? seconds : local.durations[key].default }
  cron = { for key, seconds in local.seconds : key => (
    seconds < 3600 ? "*/${seconds / 60} * * * *" : seconds < 86400 ? "0 */${seconds / 3600} * * *" : "0 0 * * *"
  ) if key != "function" }

  # A source takes each default that it does not state, and its null turns one off.
  items = merge({ for kind in local.kinds : kind => local.config[kind] }, {
    sources = { for name, source in local.config.sources : name => merge(try(local.config.defaults, null), source, {}) }
  })
  layer_datasets = { for layer in ["source", "lake", "mart"] : layer => try(coalesce(tostring(local.config.datasets[layer])), layer) }
  table_name     = "^(?:(?P<project>.+)\\.)?(?P<dataset>\\w+)\\.(?P<table>[^.]+)$"

  sources = { for name, source in local.items.sources : name => {
    prefix         = try("${trimsuffix(coalesce(tostring(source.prefix)), "/")}/", "")
    topic          = try(coalesce(tostring(source.topic)), null)
    source_dataset = try(regex(local.table_name, source.source_table).dataset, local.layer_datasets.source)
    lake_dataset   = try(regex(local.table_name, source.table).dataset, local.layer_datasets.lake)
  } }
  source_datasets = toset([for source in local.sources : source.source_dataset])
  lake_datasets   = toset([for source in local.sources : source.lake_dataset])
  mart_datasets   = toset([for mart in local.items.marts : try(regex(local.table_name, mart.table).dataset, local.layer_datasets.mart)])
  work_datasets   = toset([for source in local.sources : try(coalesce(tostring(local.config.datasets.work)), "${local.layer_datasets.lake}_work")])

  declarations = [for declaration in local.items.declarations : regex(local.table_name, try(declaration.table, declaration))]

  backups = { for name, backup in local.items.backups : name => {
    from            = tostring(backup.from)
    project         = try(coalesce(tostring(backup.to.project)), local.project)
    dataset         = tostring(backup.to.dataset)
    location        = try(coalesce(tostring(backup.to.location)), local.location)
    billing         = upper(try(coalesce(backup.to.billing), "logical"))
    overwrite       = try(contains(["true", "yes", "on", "y"], lower(backup.overwrite)), false)
    service_account = try(coalesce(backup.service_account), null)
    time_travel_hours = try(sum([
      for part in regexall("([0-9.]+)(ms|[dhms])", backup.to.time_travel) : part[0] * local.unit_seconds[part[1]] if part[0] != "0"
    ]) / 3600, 168)
  } }

  undecided_backups = [for name, backup in local.items.backups : name if can(regex("[1-9]", backup.every)) && try(backup.overwrite, null) == null]

  # Included files, schema files and mart SQL, by their paths relative to freshet.yaml.
  referenced_files = toset(compact(concat(
    tolist(local.included_files),
    [for source in local.items.sources : try(tostring(source.columns), null)],
    [for declaration in local.items.declarations : try(tostring(declaration.columns), null)],
    [for mart in local.items.marts : try(tostring(mart.sql), null)],
  )))

  labels = merge(var.labels, { managed_by = "freshet", freshet_pipeline = var.name })
}

# Everything else waits for this, so that a faulty configuration changes nothing.
# `freshet validate --cloud` checks the rest of the file.
resource "terraform_data" "config" {
  lifecycle {
    precondition {
      condition     = length(local.unset) == 0
      error_message = "${var.config_file} uses ${join(", ", local.unset)}; give each a value in config_variables."
    }
    precondition {
      condition     = alltrue([for pattern, names in local.matches : length(names) > 0 && !strcontains(pattern, "../")])
      error_message = "A pattern under include in ${var.config_file} matches no file below its folder; correct or remove it."
    }
    precondition {
      condition     = length(local.repeated) == 0
      error_message = "More than one file defines ${join(", ", local.repeated)}; keep one of each."
    }
    precondition {
      condition     = !contains(concat([local.wake_topic], compact([for source in local.sources : source.topic])), coalesce(local.publish_to, "-"))
      error_message = "Freshet itself reads the topic in publish_to; choose another."
    }
    precondition {
      condition     = alltrue([for key in local.places : can(coalesce(local.config[key]))])
      error_message = "Google Cloud needs ${join(", ", local.places)}; add the missing ones to ${var.config_file}."
    }
    precondition {
      condition     = local.bucket != local.work_bucket
      error_message = "Freshet's own files would raise events in the landing bucket; make work_bucket a second bucket."
    }
    precondition {
      condition     = local.seconds.function <= 540
      error_message = "timeouts.function does not nest inside the trigger's 10m deadline; write 9m or less."
    }
    precondition {
      condition = alltrue([for key in keys(local.cron) : (
        local.seconds[key] % 60 == 0 && 3600 % local.seconds[key] == 0 || local.seconds[key] % 3600 == 0 && 86400 % local.seconds[key] == 0
      )])
      error_message = "Cron cannot keep one of the schedules; use minutes that divide an hour, or hours that divide a day."
    }
    precondition {
      condition     = !contains([for source in local.sources : source.topic], local.wake_topic)
      error_message = "${local.wake_topic} wakes Merge and cannot also be a source's topic; rename one."
    }
    precondition {
      condition     = length(local.keyless_locations) == 0
      error_message = "kms_keys has no key for ${join(", ", local.keyless_locations)}, where the module stores data; add one for each."
    }
    precondition {
      condition     = length(local.undecided_backups) == 0
      error_message = "Without overwrite, ${join(", ", local.undecided_backups)} in ${var.config_file} would copy each table once and never update it; write overwrite: true, or overwrite: false to copy only new tables."
    }
    precondition {
      condition     = var.make_grants || alltrue([for backup in local.backups : backup.service_account != null])
      error_message = "With make_grants = false the module makes no account for dataset copies; give each backup in ${var.config_file} a service_account."
    }
    precondition {
      condition     = length(local.foreign_callers) == 0
      error_message = "A trigger or a Scheduler job cannot call a function as an account of another project; in service_accounts, give ${join(" and ", local.foreign_callers)} an account of ${local.project}."
    }
    precondition {
      condition     = alltrue([for name in keys(var.first_prefixes) : try(local.sources[name].topic, null) != null])
      error_message = "first_prefixes names ${join(", ", keys(var.first_prefixes))}, and each must be a source with a topic in ${var.config_file}; correct or remove the others."
    }
    precondition {
      condition     = alltrue([for streams in local.streams_by_key : length(streams) == 1])
      error_message = "Two prefixes would share a subscription, because one is still in use and is also in first_prefixes; take it out of first_prefixes."
    }
  }
}
