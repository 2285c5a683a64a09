# A source with `topic:` gets a subscription that writes the topic's messages under its dt= folders.

locals {
  # Sources that share a topic and a prefix share the files, so that no message lands twice.
  streams = { for key, sharing in {
    for source in local.sources : "${source.topic} ${source.prefix}" => source... if source.topic != null
  } : key => sharing[0] }
}

resource "google_pubsub_topic" "source" {
  for_each = setsubtract([for stream in local.streams : stream.topic], var.existing_topics)

  project = local.project
  name    = each.key
  labels  = local.labels

  depends_on = [google_project_service.api]
}

resource "google_storage_bucket_iam_member" "pubsub_agent" {
  for_each = toset(length(local.streams) == 0 ? [] : ["roles/storage.objectCreator", "roles/storage.legacyBucketReader"])

  bucket = local.bucket
  role   = each.key
  member = local.pubsub_agent

  depends_on = [google_storage_bucket.landing, google_pubsub_topic.wake]
}

# It has no dead-letter topic: these messages are the data, and they wait here while the bucket refuses them.
resource "google_pubsub_subscription" "landing" {
  for_each = local.streams

  project                    = local.project
  name                       = "${var.name}-${substr(each.value.topic, 0, 200)}-${substr(sha256(each.value.prefix), 0, 8)}"
  topic                      = "projects/${local.project}/topics/${each.value.topic}"
  ack_deadline_seconds       = local.ack_deadline_seconds
  message_retention_duration = "${7 * 86400}s"
  labels                     = local.labels

  cloud_storage_config {
    bucket                   = local.bucket
    filename_prefix          = "${each.value.prefix}dt="
    filename_datetime_format = "YYYY-MM-DD/hh_mm_ssZ"
    filename_suffix          = ".ndjson"
    max_duration             = "${var.topic_batch_seconds}s"
    max_bytes                = 100 * 1024 * 1024
  }

  expiration_policy {
    ttl = ""
  }

  depends_on = [google_pubsub_topic.source, google_storage_bucket_iam_member.pubsub_agent]
}
