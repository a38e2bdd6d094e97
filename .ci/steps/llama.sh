# A real llama-server, with SmolLM2-360M converted to GGUF.

[ -x "$CI_TOOLS/llama/bin/llama-server" ] || conda_install llama 'llama.cpp=*=cpu*' 'python=3.13' pip

# The converter comes with the test data.
if [ ! -e "$CI_TOOLS/smollm2-360m.gguf" ] && [ -n "${TRAITCLAW_TEST_DATA:-}" ]; then
  "$CI_TOOLS/llama/bin/python" -m pip install --quiet gguf numpy huggingface_hub
  # Into the usual cache, where the embedded model's test finds the same files.
  weights=$("$CI_TOOLS/llama/bin/python" -c '
import os
from huggingface_hub import hf_hub_download
names = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
paths = [hf_hub_download("HuggingFaceTB/SmolLM2-360M-Instruct", name) for name in names]
print(os.path.dirname(paths[0]))')
  "$CI_TOOLS/llama/bin/python" "$TRAITCLAW_TEST_DATA/to_gguf.py" "$weights" "$CI_TOOLS/smollm2-360m.part"
  mv "$CI_TOOLS/smollm2-360m.part" "$CI_TOOLS/smollm2-360m.gguf"
fi

export TRAITCLAW_TEST_LLAMA_SERVER="$CI_TOOLS/llama/bin/llama-server"
[ ! -e "$CI_TOOLS/smollm2-360m.gguf" ] || export TRAITCLAW_TEST_GGUF="$CI_TOOLS/smollm2-360m.gguf"
