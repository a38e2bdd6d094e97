# The embedded model's test downloads this (724 MB) with the product's own code.
export TRAITCLAW_TEST_LOCAL_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct
