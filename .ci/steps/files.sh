# Jupyter's own nbformat, which checks the notebooks that NotebookEdit writes.

[ -x "$CI_TOOLS/nbformat/bin/python" ] || conda_install nbformat nbformat
export TRAITCLAW_TEST_NBFORMAT_PYTHON="$CI_TOOLS/nbformat/bin/python"
