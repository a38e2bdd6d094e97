# A real terminal for the tests of `traitclaw chat`.
command -v tmux >/dev/null || apt_install tmux
