# The official MCP peers: two servers, the Python SDK, and the conformance suite in its stable
# release and in the prerelease that knows the revision 2026-07-28.

# Some peers listen on every interface, so their tests run where only loopback exists.
apt_install bubblewrap
conda_install mcp-runtimes 'nodejs>=24,<25' 'python=3.13' pip

if [ ! -e "$CI_TOOLS/mcp-runtimes/.peers" ]; then
  PATH="$CI_TOOLS/mcp-runtimes/bin:$PATH" npm install --prefix "$CI_TOOLS/mcp-peers" \
    --no-audit --no-fund --ignore-scripts \
    @modelcontextprotocol/server-everything@2026.8.31 \
    @modelcontextprotocol/server-filesystem@2026.8.31 \
    conformance-stable@npm:@modelcontextprotocol/conformance@0.1.16 \
    conformance-next@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12
  "$CI_TOOLS/mcp-runtimes/bin/python" -m pip install --quiet mcp==2.4.1
  touch "$CI_TOOLS/mcp-runtimes/.peers"
fi

export TRAITCLAW_TEST_NODE="$CI_TOOLS/mcp-runtimes/bin/node"
export TRAITCLAW_TEST_NODE_MODULES="$CI_TOOLS/mcp-peers/node_modules"
export TRAITCLAW_TEST_MCP_PYTHON="$CI_TOOLS/mcp-runtimes/bin/python"
