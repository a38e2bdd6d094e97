# The scenarios of the skills extension skip themselves, since neither side declares it.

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
  # These pass for tools, and go on to ask for prompts or resources.
  - caching
  - input-required-result-non-tool-request
  - sep-2164-resource-not-found
  # The optional tasks extension is not offered: a long call stays open and reports progress.
  - tasks-lifecycle
  - tasks-capability-negotiation
  - tasks-wire-fields
  - tasks-request-state-removal
  - tasks-mrtr-input
  - tasks-request-headers
  - tasks-dispatch-and-envelope
  - tasks-required-task-error
  - tasks-mrtr-composition

client:
  # The optional DPoP extension, which rmcp does not implement.
  - auth/dpop
  - auth/dpop-nonce
