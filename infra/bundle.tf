# The source bundle: the deployed Go packages, and the configuration with the files it names.
# Its hash is in the object's name and in each function's settings, so any change to them rebuilds the functions.

locals {
  repository = "${path.module}/.."

  # As in .gcloudignore. With the sandbox, the buildpack would fetch DuckDB and the SQL analyzer.
  left_out = "_test\\.go$|(^|/)(testdata/|plantest/|\\.)|^functions/cmd/|^functions/internal/|^shared/sandbox/|^shared/screen/guess/"
  code_files = concat(
    ["go.mod", "go.sum", "function.go"],
    [for name in fileset(local.repository, "{functions,shared}/**") : name if !can(regex(local.left_out, name))],
    [for name in fileset(local.repository, "functions/internal/target/*.go") : name if !endswith(name, "_test.go")],
  )

  # The configuration lies deep enough for paths that start with ../ to stay inside pipeline/.
  climb         = max(0, [for name in local.referenced_files : length(regexall("\\.\\./", name))]...)
  config_folder = "pipeline/${join("", [for level in range(local.climb) : "in/"])}"
  config_path   = "${local.config_folder}freshet.yaml"

  unreachable = [for name in local.referenced_files : name if startswith(name, "/") || !fileexists("${dirname(var.config_file)}/${name}")]

  # From the name in the bundle to the path on disk.
  bundle = merge(
    { for name in local.code_files : name => "${local.repository}/${name}" },
    { (local.config_path) = var.config_file },
    [for name in setsubtract(local.referenced_files, local.unreachable) :
      { (regex("^[^/]*/(.*)", abspath("/${local.config_folder}${name}"))[0]) = "${dirname(var.config_file)}/${name}" }
    ]...
  )

  # Terraform normalizes the text that it reads, which would change a literal in a mart's SQL.
  altered = [for name, path in local.bundle : path if startswith(name, "pipeline/") && sha256(file(path)) != filesha256(path)]
}

data "archive_file" "bundle" {
  type        = "zip"
  output_path = coalesce(var.bundle_path, "${path.root}/.terraform/${var.name}-source.zip")

  dynamic "source" {
    for_each = local.bundle
    content {
      filename = source.key
      content  = file(source.value)
    }
  }

  lifecycle {
    precondition {
      condition     = length(local.unreachable) == 0
      error_message = "${join(", ", local.unreachable)} cannot go in the bundle; name files that exist, by paths relative to ${var.config_file}."
    }
    precondition {
      condition     = length(local.altered) == 0
      error_message = "Terraform would alter the combining characters in ${join(", ", local.altered)}; save the text in Unicode form NFC, or write them as \\u escapes."
    }
  }
}

# A bucket of its own, where no function can write the code that the next apply deploys.
resource "google_storage_bucket" "source" {
  project                     = local.project
  name                        = "${substr(local.work_bucket, 0, 56)}-source"
  location                    = upper(local.region)
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true
  labels                      = local.labels

  dynamic "encryption" {
    for_each = local.region_key[*]
    content {
      default_kms_key_name = encryption.value
    }
  }

  depends_on = [terraform_data.before_data]
}

resource "google_storage_bucket_object" "bundle" {
  bucket = google_storage_bucket.source.name
  name   = "${data.archive_file.bundle.output_sha256}.zip"
  source = data.archive_file.bundle.output_path

  lifecycle {
    create_before_destroy = true
  }
}

locals {
  # A repository's key cannot change. Another name also makes the functions build their images again.
  image_repository = local.region_key == null ? var.name : "${var.name}-${substr(sha256(local.region_key), 0, 8)}"
}

resource "google_artifact_registry_repository" "images" {
  project       = local.project
  location      = local.region
  repository_id = local.image_repository
  format        = "DOCKER"
  kms_key_name  = local.region_key
  labels        = local.labels

  cleanup_policies {
    id     = "delete-old"
    action = "DELETE"
    condition {
      older_than = "${7 * 86400}s"
    }
  }
  cleanup_policies {
    id     = "keep-newest"
    action = "KEEP"
    most_recent_versions {
      keep_count = 2
    }
  }

  depends_on = [terraform_data.before_data]
}
