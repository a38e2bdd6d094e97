# A real language server.

[ -x "$CI_TOOLS/pyright/bin/pyright-langserver" ] || conda_install pyright pyright 'nodejs>=24,<25'
export TRAITCLAW_TEST_PYRIGHT="$CI_TOOLS/pyright/bin/pyright-langserver"
