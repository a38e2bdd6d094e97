# The programs that the shell tools run.
command -v git >/dev/null || apt_install git
command -v python3 >/dev/null || apt_install python3
command -v node >/dev/null || apt_install nodejs
[ -x "$CI_TOOLS/powershell/bin/pwsh" ] || conda_install powershell powershell
export PATH="$PATH:$CI_TOOLS/powershell/bin"

# A missing sandbox fails its tests here, instead of skipping them.
export TRAITCLAW_TEST_SANDBOX=1
