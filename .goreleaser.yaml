# `bash .ci/run release` builds all of this into dist/ and tries it. docs/install.md has the steps of a real release.
version: 2
project_name: freshet

builds:
  # The sandbox needs cgo, so this one is built only for the platform that releases are made on.
  - &cli
    id: full
    main: ./functions/cmd/freshet
    env: [CGO_ENABLED=1]
    targets: [linux_amd64]
    ldflags: ["-s -w -X main.release={{.Version}} -X main.commit={{.FullCommit}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
  - <<: *cli
    id: cloud
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_arm64]

archives:
  - id: full
    ids: [full]
    name_template: freshet_{{.Version}}_{{.Os}}_{{.Arch}}
    files: &documents [LICENSE, README.md, CHANGELOG.md, docs]
  - id: cloud
    ids: [cloud]
    name_template: freshet-cloud_{{.Version}}_{{.Os}}_{{.Arch}}
    files: *documents

nfpms:
  - &package
    id: full
    ids: [full]
    package_name: freshet
    description: Turns files in Cloud Storage into deduplicated BigQuery tables
    conflicts: [freshet-cloud]
    dependencies: [libc6, libstdc++6, ca-certificates]
    formats: [deb]
    file_name_template: "{{.PackageName}}_{{.Version}}_{{.Arch}}"
    section: database
    maintainer: The Freshet project
    homepage: https://github.com/freshet-data/freshet
    license: Apache-2.0
    contents:
      - {src: LICENSE, dst: "/usr/share/doc/{{.PackageName}}/copyright"}
  - <<: *package
    id: cloud
    ids: [cloud]
    package_name: freshet-cloud
    description: The Freshet CLI without its sandbox, for operating a deployment
    conflicts: [freshet]
    dependencies: [ca-certificates]

# The module makes the functions' bundle from the Go source around it, so its archive is the committed tree.
source:
  enabled: true
  name_template: freshet-terraform_{{.Version}}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: 0.0.0-{{.ShortCommit}}

changelog:
  use: git
