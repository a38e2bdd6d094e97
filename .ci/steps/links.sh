# Checks the links and anchors of the README and of the built book, without the network.
conda_install links lychee

check_links() {
  local page
  for page in book/src/*.md; do
    [ "$page" = book/src/SUMMARY.md ] && continue
    # mdbook leaves out a page that the summary does not list, and says nothing.
    grep -qF "(${page##*/})" book/src/SUMMARY.md || { echo "SUMMARY.md lacks $page" >&2; return 1; }
    grep -qF "($page)" README.md || { echo "README.md lacks $page" >&2; return 1; }
  done
  "$CI_TOOLS/links/bin/lychee" --offline --include-fragments --no-progress \
    --root-dir "$PWD/book/book" ./*.md book/src book/book
}
