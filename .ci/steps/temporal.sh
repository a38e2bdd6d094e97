# The Temporal server, which the tests of traitclaw-temporal start and stop themselves.
conda_install temporal temporalio-cli
export TRAITCLAW_TEST_TEMPORAL="$CI_TOOLS/temporal/bin/temporal"
