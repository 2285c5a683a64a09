output "landing_bucket" {
  description = "Where files land."
  value       = "gs://${local.bucket}"
}

output "functions" {
  description = "Each function's address, which answers only its own trigger."
  value       = { for name, function in google_cloudfunctions2_function.function : name => function.service_config[0].uri }
}

output "service_accounts" {
  description = "The accounts' addresses, for grants beyond the module's."
  value       = local.emails
}

output "dead_letters" {
  description = "Subscription that keeps undeliverable events for seven days."
  value       = google_pubsub_subscription.dead_letters.id
}
