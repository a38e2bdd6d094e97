#!/bin/sh
# Stands before git in the sandbox. It runs there too, so it is a convenience and no boundary.
# TRAITCLAW_HIDDEN and TRAITCLAW_GUARDED list absolute paths, one to a line.

set -f
IFS=: others=
for folder in $PATH; do
    [ "$folder/git" -ef "$0" ] || others=$others:$folder
done
PATH=${others#:}
[ -z "$GIT_INDEX_FILE" ] || exec git "$@"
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

if meaning=$(git $options config --get "alias.$action" 2>&-); then
    action=${meaning%% *}
fi

# What the action does to files: `moves` may rewrite them.
case $action$flags in
    status:* | diff:* | diff-files:* | diff-index:* | describe:* | ls-files:* | grep:* | clean:*) kind=looks ;;
    reset*:--hard:* | reset*:--merge:* | reset*:--keep:*) kind=moves ;;
    add:* | rm:* | mv:* | commit:* | reset:* | restore:* | stash:*) kind=stages ;;
    checkout:* | switch:* | merge:* | pull:* | rebase:* | cherry-pick:* | revert:* | am:*) kind=moves ;;
    worktree:add:*) kind=moves ;;
    *) exec git "$@" ;;
esac
place=$(git $options rev-parse --path-format=absolute --show-toplevel --git-path index 2>&-) ||
    exec git "$@"
top=${place%"$IFS"*} index=${place##*"$IFS"}

in_repository() {
    for path; do
        case $path in "$top"/*) printf ':(top,literal)%s\n' "${path#"$top"/}" ;; esac
    done
}
ask() { git $options -C "$top" --no-literal-pathspecs "$@"; }
refuse() {
    printf '%s\n' "$@" 'Run it with `dangerouslyDisableSandbox`, which asks the user.' >&2
    exit 1
}
hidden=$(in_repository $TRAITCLAW_HIDDEN) guarded=$(in_repository $TRAITCLAW_GUARDED)
[ -n "$guarded" ] || exec git "$@"

# Git carries on past a file that it cannot write, so it must not begin.
case $kind:$action in
    *:worktree) refuse 'Nothing was done: a worktree needs git settings that the sandbox guards.' ;;
    moves:checkout | moves:switch | moves:reset) range=HEAD.. ;;
    moves:merge | moves:rebase) range=HEAD... ;;
    moves:cherry-pick | moves:revert) range=$last~.. ;;
    *) range= ;;
esac
commit() { ask rev-parse -q --verify --end-of-options "$1^{commit}" 2>&-; }
if [ -n "$range" ] && target=$(commit "$last" || commit "origin/$last"); then
    differing=$(ask diff --name-only --no-renames "$range$target" -- $guarded 2>&-)
    [ -z "$differing" ] ||
        refuse "Nothing was done: \`git $action\` would change files that the sandbox guards:" "$differing"
fi

# Git works on a copy of the index that has it skip the hidden files. The marks are gone before the
# copy takes the index's place, so being killed leaves none.
run_skipping() {
    scratch=$(mktemp -d 2>&- || mktemp -d /dev/shm/git.XXXXXX) || exit
    lock=
    trap 'rm -rf "$scratch" $lock' EXIT
    # Git gets the signal too, and what it has done by then must reach the index.
    trap : HUP INT TERM
    if [ $kind != looks ]; then
        (set -C && : >"$index.lock") || exit 128
        lock=$index.lock
    fi
    export GIT_INDEX_FILE="$scratch/index"
    cp -p "$index" "$GIT_INDEX_FILE" && printf '%s\n' "$tracked" >"$scratch/marked" &&
        ask update-index --skip-worktree --stdin <"$scratch/marked" || exit
    git "$@"
    status=$?
    [ -n "$lock" ] || exit $status
    ask ls-files -t -- $hidden | sed -n 's/^S //p' | grep -Fxf "$scratch/marked" |
        ask update-index --no-skip-worktree --stdin &&
        cp -p "$GIT_INDEX_FILE" "$lock" && mv -f "$lock" "$index" && lock= || exit
    exit $status
}
tracked=
[ -z "$hidden" ] || tracked=$(ask ls-files -t -- $hidden | sed -n 's/^H //p')
# The programs that a rebase runs would take the copy for the index of any repository.
case $action$flags in rebase*:-x* | rebase*:--exec*) tracked= ;; esac
[ $kind != moves ] || before=$(ask ls-files -s -- $guarded)
if [ -n "$tracked" ]; then (run_skipping "$@"); else git "$@"; fi
status=$?

if [ $kind = moves ]; then
    stale=$(printf '%s\n' "$before" "$(ask ls-files -s -- $guarded)" | sort | uniq -u | cut -sf2 | sort -u)
    [ -z "$stale" ] || refuse "The sandbox kept \`git $action\` from updating these files:" "$stale" \
        'Do not commit them as they are. `git checkout HEAD -- FILE` puts each right.'
fi
exit $status
