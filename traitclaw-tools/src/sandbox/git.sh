#!/bin/sh
# Stands before git in the sandbox, to say early and clearly what the guards would make fail. Nothing
# depends on it for safety. TRAITCLAW_GUARDED lists absolute paths, one to a line.

set -f
IFS=: others=
for folder in $PATH; do
    [ "$folder/git" -ef "$0" ] || others=$others:$folder
done
PATH=${others#:}
IFS='
'

options= action= previous= last= flags=:
for word; do
    if [ -n "$action" ]; then
        case $flags in
            *:--:*) last= ;;
            *) case $word in -) last='@{-1}' ;; -*) ;; *) last=$word ;; esac ;;
        esac
        flags=$flags$word:
        continue
    fi
    case $previous in
        -C | --git-dir | --work-tree) options=$options$IFS$previous$IFS$word ;;
        -c | --namespace | --config-env) ;;
        *) case $word in
            --git-dir=* | --work-tree=*) options=$options$IFS$word ;;
            -*) ;;
            *) action=$word ;;
        esac ;;
    esac
    previous=$word
done

if ! top=$(git $options rev-parse --show-toplevel 2>/dev/null); then
    [ -z "$action" ] || printf %s "$TRAITCLAW_HIDDEN_REPOSITORIES" >&2
    exec git "$@"
fi
if meaning=$(git $options config --get "alias.$action" 2>/dev/null); then
    action=${meaning%% *}
fi

refuse() {
    printf '%s\n' "$@" 'Run it with `dangerouslyDisableSandbox`, which asks the user.' >&2
    exit 1
}
ask() { git $options -C "$top" --no-literal-pathspecs "$@" 2>/dev/null; }
commit() { ask rev-parse -q --verify --end-of-options "$1^{commit}"; }
guarded=$(for path in $TRAITCLAW_GUARDED; do
    case $path in "$top"/*) printf ':(top,literal)%s\n' "${path#"$top"/}" ;; esac
done)
[ -n "$guarded" ] || exec git "$@"

# Git carries on past a file that it cannot write, so it must not begin.
case $action$flags in
    worktree:add:*) refuse 'Nothing was done: a worktree needs git settings that the sandbox guards.' ;;
    checkout:* | switch:* | reset*:--hard:* | reset*:--merge:* | reset*:--keep:*) range=HEAD.. ;;
    merge:* | rebase:*) range=HEAD... ;;
    cherry-pick:* | revert:*) range=$last~.. ;;
    *) exec git "$@" ;;
esac
if target=$(commit "$last" || commit "origin/$last"); then
    differing=$(ask diff --name-only --no-renames "$range$target" -- $guarded)
    [ -z "$differing" ] ||
        refuse "Nothing was done: \`git $action\` would change files that the sandbox guards:" "$differing"
fi
exec git "$@"
