variable "config_file" {
  description = "Path of freshet.yaml. The project, buckets, datasets, schedules and backups all come from it."
  type        = string

  validation {
    condition     = fileexists(var.config_file)
    error_message = "There is no file at ${var.config_file}; give the path of freshet.yaml."
  }
}

variable "config_variables" {
  description = "Values for the $${NAME} references in freshet.yaml. The functions get those that it uses as environment variables."
  type        = map(string)
  default     = {}
}

variable "name" {
  description = "Prefix of the functions, accounts, jobs and alerts. A second pipeline in one project needs another, and another wake_topic."
  type        = string
  default     = "freshet"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,18}[a-z0-9]$", var.name))
    error_message = "The name starts service account ids; use 2 to 20 lowercase letters, digits and hyphens."
  }
}

variable "existing_bucket" {
  description = "Use a landing bucket that already exists. One in another project also needs sweep_only."
  type        = bool
  default     = false
}

variable "existing_datasets" {
  description = "Datasets that already exist, as NAME, or as PROJECT.NAME for a backup in another project."
  type        = set(string)
  default     = []
}

variable "existing_topics" {
  description = "Topics of sources, or that of publish_to, that already exist in the project."
  type        = set(string)
  default     = []
}

variable "protect_data" {
  description = "Never delete the landing and work buckets, a dataset, or a source's topic or subscription. Even when false, only empty buckets and datasets can be deleted."
  type        = bool
  default     = true
}

variable "webhook_secret" {
  description = "Id of a Secret Manager secret in the project whose latest version is the Watchdog's webhook URL."
  type        = string
  default     = null

  validation {
    condition     = var.webhook_secret == null || can(regex("^[\\w-]+$", var.webhook_secret))
    error_message = "Give the secret's id, such as freshet-webhook, and not the URL or a resource name."
  }
}

variable "alert_emails" {
  description = "Addresses that the alert policies write to."
  type        = set(string)
  default     = []
}

variable "notification_channels" {
  description = "Cloud Monitoring channels that the alert policies also use, by resource name."
  type        = list(string)
  default     = []
}

variable "operators" {
  description = "Members who run `freshet --cloud`, such as group:data@example.com."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for member in var.operators : can(regex("^(user|group|serviceAccount):.+@", member))])
    error_message = "Write each operator as user:ADDRESS, group:ADDRESS or serviceAccount:ADDRESS."
  }
}

variable "sizes" {
  description = "Overrides of a function's size, by ingest, merge, backup or watchdog."
  type = map(object({
    memory        = optional(string)
    cpu           = optional(string)
    concurrency   = optional(number)
    max_instances = optional(number)
  }))
  default = {}

  validation {
    condition     = length(setsubtract(keys(var.sizes), ["ingest", "merge", "backup", "watchdog"])) == 0
    error_message = "The functions are ingest, merge, backup and watchdog."
  }
}

variable "topic_batch_seconds" {
  description = "Longest time that Pub/Sub gathers a source's messages into one file."
  type        = number
  default     = 300

  validation {
    condition     = var.topic_batch_seconds >= 60 && var.topic_batch_seconds <= 600
    error_message = "Pub/Sub closes a file after 60 to 600 seconds; choose within that."
  }
}

variable "gcloud" {
  description = "The gcloud program, which makes shared grants and sets what Terraform cannot on Eventarc's subscriptions. Null on a runner without it."
  type        = string
  default     = "gcloud"
}

variable "bundle_path" {
  description = "Where to write the source bundle. The default is under .terraform."
  type        = string
  default     = null
}

variable "sweep_only" {
  description = "Deploy no Ingest and no storage trigger, so that only the sweep finds files."
  type        = bool
  default     = false
}

variable "first_prefixes" {
  description = "For each topic source whose prefix has changed, the prefix that its subscription was made with."
  type        = map(string)
  default     = {}
}

variable "deployer" {
  description = "The member who applies. It then needs Service Account User on the pipeline's accounts only, which the module grants."
  type        = string
  default     = null

  validation {
    condition     = var.deployer == null || can(regex("^(user|group|serviceAccount):.+@|^principal(Set)?://", var.deployer))
    error_message = "deployer is not an IAM member; write user:ADDRESS, group:ADDRESS, serviceAccount:ADDRESS or a principal:// name."
  }
}

variable "make_grants" {
  description = "When false, the module makes no account, role or grant. The outputs grants and custom_roles say what it needs."
  type        = bool
  default     = true
}

variable "service_accounts" {
  description = "Addresses of existing accounts to use, by ingest, merge, backup, watchdog, events, scheduler or builder."
  type        = map(string)
  default     = {}

  validation {
    condition     = length(setsubtract(keys(var.service_accounts), ["ingest", "merge", "backup", "watchdog", "events", "scheduler", "builder"])) == 0
    error_message = "service_accounts has an unknown key; use ingest, merge, backup, watchdog, events, scheduler and builder. A backup names its own account in freshet.yaml."
  }
  validation {
    condition     = alltrue([for email in var.service_accounts : can(regex("^[^:/@ ]+@[^ ]+\\.gserviceaccount\\.com$", email))])
    error_message = "service_accounts has a value that is not an account's address; write NAME@PROJECT.iam.gserviceaccount.com."
  }
  validation {
    condition = var.make_grants || length(setsubtract(
      concat(["merge", "backup", "watchdog", "events", "scheduler", "builder"], var.sweep_only ? [] : ["ingest"]), keys(var.service_accounts),
    )) == 0
    error_message = "With make_grants = false the module makes no account; give service_accounts ingest (unless sweep_only), merge, backup, watchdog, events, scheduler and builder."
  }
}

variable "existing_agents" {
  description = "Google's service agents and their shared grants are in place: an administrator has run the output agent_script."
  type        = bool
  default     = false
}

variable "grant_wait_seconds" {
  description = "How long an apply waits for new grants to work. Google says typically 2 minutes, and potentially 7 or more."
  type        = number
  default     = 420

  validation {
    condition     = var.grant_wait_seconds >= 0 && var.grant_wait_seconds == floor(var.grant_wait_seconds)
    error_message = "grant_wait_seconds is negative or has a fraction; write a whole number, or 0 for no wait."
  }
}

variable "kms_keys" {
  description = "Customer-managed keys by location: one each for freshet.yaml's location, its region and every backup's location."
  type        = map(string)
  default     = {}

  validation {
    condition = alltrue([for location, key in var.kms_keys : contains(
      [lower(location), lower(location) == "eu" ? "europe" : lower(location)],
      try(regex("^projects/[^/ ]+/locations/([^/]+)/keyRings/[\\w-]+/cryptoKeys/[\\w-]+$", key)[0], ""),
    )])
    error_message = "A key in kms_keys is not in the location that it is given for; write projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY, with europe for EU."
  }
}

variable "policy_tags" {
  description = "The policy tags on the pipeline's tables, by resource name. Merge, the operators and copies within the location may then read their columns."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for tag in var.policy_tags : can(regex("^projects/[^/ ]+/locations/[^/ ]+/taxonomies/\\d+/policyTags/\\d+$", tag))])
    error_message = "policy_tags has a value that is not a tag's resource name; write projects/PROJECT/locations/LOCATION/taxonomies/NUMBER/policyTags/NUMBER."
  }
}

variable "vpc_connector" {
  description = "Serverless VPC Access connector for the functions' outgoing traffic, in their region."
  type        = string
  default     = null

  validation {
    condition     = var.vpc_connector == null || can(regex("^projects/[^/]+/locations/[^/]+/connectors/[^/]+$", var.vpc_connector))
    error_message = "vpc_connector is not a full name; write projects/PROJECT/locations/REGION/connectors/NAME."
  }
}

variable "vpc_egress" {
  description = "Which traffic goes through vpc_connector."
  type        = string
  default     = "PRIVATE_RANGES_ONLY"

  validation {
    condition     = contains(["PRIVATE_RANGES_ONLY", "ALL_TRAFFIC"], var.vpc_egress)
    error_message = "vpc_egress is not a setting that Cloud Run functions knows; write PRIVATE_RANGES_ONLY or ALL_TRAFFIC."
  }
}

variable "labels" {
  description = "Labels for every resource that can have them, beside managed_by and freshet_pipeline."
  type        = map(string)
  default     = {}

  validation {
    condition     = alltrue([for key, value in var.labels : can(regex("^[\\p{Ll}\\p{Lo}][\\p{Ll}\\p{Lo}\\p{N}_-]{0,62}=[\\p{Ll}\\p{Lo}\\p{N}_-]{0,63}$", "${key}=${value}"))])
    error_message = "Google Cloud would refuse one of the labels; use up to 63 lowercase letters, digits, hyphens and underscores, and start each key with a letter."
  }
  validation {
    condition     = !anytrue([for key in keys(var.labels) : key == "managed_by" || startswith(key, "freshet_")])
    error_message = "The labels managed_by and freshet_* are the module's own; choose other keys."
  }
}
