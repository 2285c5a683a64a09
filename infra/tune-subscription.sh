#!/bin/sh
# Gives the subscription behind an Eventarc trigger its deadline and its dead-letter topic.
# triggers.tf runs it, and sets the variables.
set -eu

subscription=$("$GCLOUD" eventarc triggers describe "$TRIGGER" --project="$PROJECT" --format='value(transport.pubsub.subscription)')
if [ -z "$subscription" ]; then
  echo "the trigger $TRIGGER has no subscription yet; apply again in two minutes" >&2
  exit 1
fi

"$GCLOUD" pubsub subscriptions add-iam-policy-binding "$subscription" --project="$PROJECT" --format=none \
  --member="$PUBSUB_AGENT" --role=roles/pubsub.subscriber
"$GCLOUD" pubsub subscriptions update "$subscription" --project="$PROJECT" --format=none \
  --ack-deadline="$ACK_DEADLINE" --dead-letter-topic="$DEAD_LETTER_TOPIC" --max-delivery-attempts="$DELIVERY_ATTEMPTS"
