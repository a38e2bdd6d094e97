server:
  # ToolServer serves tools. It has no resources, prompts or completions, and does not claim to.
  - completion-complete
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image

client:
  # The scenario's metadata names another issuer than the one it is served by, which RFC 8414
  # tells a client to refuse. The prerelease corrects the scenario, and we pass it there.
  - auth/2025-03-26-oauth-metadata-backcompat
