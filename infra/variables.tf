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
  description = "Use a landing bucket that already exists in the project."
  type        = bool
  default     = false
}

variable "existing_datasets" {
  description = "Datasets that already exist, as NAME, or as PROJECT.NAME for a backup in another project."
  type        = set(string)
  default     = []
}

variable "existing_topics" {
  description = "Sources' topics that already exist in the project."
  type        = set(string)
  default     = []
}

variable "protect_data" {
  description = "Refuse to destroy buckets and datasets. Even when false, only empty ones can be destroyed."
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
  description = "The gcloud program, which sets what Terraform cannot on Eventarc's subscriptions."
  type        = string
  default     = "gcloud"
}

variable "bundle_path" {
  description = "Where to write the source bundle. The default is under .terraform."
  type        = string
  default     = null
}
