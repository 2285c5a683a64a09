# The pipeline of one check. Its buckets and its work dataset are set in pipeline.go, because a configuration
# may not use one bucket for both, or keep its tables in the work dataset.
project: {{printf "%q" .Config.Project}}
location: {{printf "%q" .Config.Location}}
region: unused
bucket: unused-landing
work_bucket: unused-work
datasets: {work: unused_work}
wake_topic: {{.Name}}
max_bytes_billed: 200MiB
sources:
  {{.Name}}:
    prefix: {{.Prefix}}
    table: {{.Config.Datasets.Work}}.{{.Name}}
    source_table: {{.Config.Datasets.Work}}.{{.Name}}_raw
    <<: { {{.Settings}} }
