/**
 * The Bash scripts that `git.ts` runs. A candidate's repository is only ever fetched from, so its configuration and
 * hooks never take effect. Its files are read and written with the base's git attributes.
 */
import { DIFF_BYTES_MAX } from '../protocol/limits.js';
import { ADD_FILES } from '../runs/add-files.js';

export const FUNCTIONS = `${ADD_FILES}
  index=$(mktemp -u); candidate=
  trap 'rm -f "$index"; [ -z "$candidate" ] || { chmod -R u+rwX "$candidate"; rm -rf "$candidate"; }' EXIT
  at() { (GIT_DIR=$(git rev-parse --absolute-git-dir); cd "$1"; export GIT_DIR GIT_WORK_TREE=$PWD; "\${@:2}"); }
  # Every file is hashed anew, so no index can hide a change.
  tree_of() { rm -f "$index"; indexed read-tree "$1"; at "$2" add_files; indexed write-tree; }
  switch_tree() { rm -f "$index"; indexed read-tree "$1"; indexed update-index -q --refresh || true; indexed read-tree -m -u "$1" "$2"; }
  paths_of() { git diff-tree -r -z --name-only --diff-filter="$1" "$base" "$tree" -- "\${@:2}"; }
  patch() { git diff-tree -r -p --binary --full-index --no-ext-diff --no-textconv "$@"; }
  digest() { sha256sum | cut -c1-64; }
  is_file() { [ -f "$1" ] || [ -L "$1" ]; }
  use_base() { base=$(tree_of HEAD .); export GIT_ATTR_SOURCE=$base; }
  import() {
    candidate=$1
    [ -d "$candidate/.git" ] && [ ! -L "$candidate/.git" ] || conflict "the candidate's files are no longer a git repository"
    git fetch -q --no-tags --no-recurse-submodules "$candidate/.git" HEAD
    final=$(git rev-parse FETCH_HEAD); tree=$(tree_of "$final" "$candidate")
    # A file that has only become ignored has not been deleted.
    paths_of D | while IFS= read -rd '' path; do
      above=$candidate/$path; above=\${above%/*}
      if is_file "$candidate/$path" && [ "$(realpath "$above")" = "$above" ]; then printf '%s\\0' "$path"; fi
    done | at "$candidate" indexed update-index -z --add --stdin
    tree=$(indexed write-tree)
  }
  submodules_in() { git ls-tree -r -z "$1" | sed -zn '/^160000/p'; }
  # No tree holds a submodule's files, so a change in one can be neither judged nor kept.
  changed_submodule() {
    [ "$(submodules_in "$base" | digest)" = "$(submodules_in "$tree" | digest)" ] || echo yes
    submodules_in "$base" | cut -zf2- | while IFS= read -rd '' path; do
      if [ ! -d "$candidate/$path" ]; then echo yes
      elif [ ! -e "$path/.git" ]; then ls -A "$candidate/$path"
      else (cd "./$path"; unset GIT_ATTR_SOURCE; [ "$(tree_of HEAD .)" = "$(tree_of HEAD "$candidate/$path")" ] || echo yes); fi
    done
  }
  # The added paths that would replace something of the base's which is in no tree, such as an ignored file.
  overwriting() {
    local -A deleted=()
    while IFS= read -rd '' path; do deleted[$path]=1; done < <(paths_of D)
    paths_of A | while IFS= read -rd '' path; do
      found=; part=$path
      while :; do
        if is_file "$part"; then [ -n "\${deleted[$part]-}" ] && found= || found=1; fi
        [[ $part = */* ]] && part=\${part%/*} || break
      done
      if [ -d "$path" ] && [ ! -L "$path" ]; then
        while IFS= read -rd '' part; do [ -n "\${deleted[\${part#./}]-}" ] || found=1; done < <(find "./$path" ! -type d -print0)
      fi
      [ -z "$found" ] || printf '%s\\0' "$path"
    done
  }
  require_branch() {
    ! git show-ref -q "refs/heads/$1" || git merge-base --is-ancestor "refs/heads/$1" "$2" ||
      conflict "the branch $1 exists, with other commits; delete it, or take another attempt"
  }\n`;

export const BEGIN = `branch=$1; head=$(git rev-parse -q --verify HEAD) || conflict 'it has no commit'
  sha=\${2:-$head}
  git cat-file -e "$sha^{commit}" 2>/dev/null || git fetch -q origin "$sha"
  require_branch "$branch" "$sha"
  git checkout -q -B "$branch" "$sha"
  observed=$(git rev-parse HEAD); tree=$(tree_of "$observed" .)
  for path in "\${@:3}"; do [ -n "$(git ls-tree "$tree" -- "$path")" ] || conflict "suite.paths: git tracks no $path"; done
  printf '%s\\0' "$head" "$observed" "$tree" "$(patch "$observed" "$tree" | digest)"`;

export const EXAMINE = `use_base; import "$1"
  printf '%s\\0' "$base" "$final" "$tree" "$(patch "$base" "$tree" | digest)" "$(changed_submodule)"
  patch "$base" "$tree" | tr -d '\\0' | head -c ${DIFF_BYTES_MAX + 1} || true`;

/**
 * Checks out the candidate with the suite's files in place of its own. Those files are merged into the git tree, not
 * copied over the checkout, so no symbolic link of the candidate's is ever followed. Paths that the base ignores, such
 * as its installed tools, count as part of the suite. Stdin has the index entries for `suite.files`.
 */
export const STAGE = `final=$1; tree=$2; paths=("\${@:3}"); use_base
  rm -f "$index"; indexed read-tree "$tree"
  mapfile -d '' intruding < <({ overwriting; comm -z12 <(paths_of A | sort -z) <(indexed ls-files -zci --exclude-standard | sort -z); } | sort -zu)
  [ \${#intruding[@]} = 0 ] || printf '%s\\0' "\${intruding[@]}" | indexed update-index -z --force-remove --stdin
  if [ \${#paths[@]} != 0 ]; then
    indexed ls-files -z -- "\${paths[@]}" | indexed update-index -z --force-remove --stdin
    git ls-tree -r -z "$base" -- "\${paths[@]}" | indexed update-index -z --index-info
  fi
  indexed update-index -z --index-info
  judged=$(indexed write-tree)
  switch_tree "$base" "$judged"; git reset -q "$final"
  # The candidate may no longer ignore the base's tools, so only what the tree names is compared.
  rm -f "$index"; indexed read-tree "$judged"; indexed update-index -q --ignore-submodules --refresh || true
  printf '%s\\0' "$(indexed diff-files --ignore-submodules=all --name-only)" "\${intruding[@]}"
  [ \${#paths[@]} = 0 ] || paths_of ADMT "\${paths[@]}"`;

/** Applies a candidate. The current branch moves to the candidate's commit only if that is a fast-forward. */
export const KEEP = `candidate=$1; branch=$2; forked=$3; checked=$4
  head=$(git rev-parse HEAD); use_base
  [ "$head $base" = "$forked" ] || conflict 'the repository is not at the commit and the files that the fork began with'
  import "$candidate"
  [ "$final $tree" = "$checked" ] || conflict 'its files are not read here as they were at the check'
  [ -z "$(changed_submodule)" ] || conflict "a submodule's files differ from the fork's"
  lost=$(overwriting | tr '\\0' ' '); [ -z "$lost" ] || conflict "it would overwrite ignored files at $lost"
  [ ! -e .git/index.lock ] || conflict 'another git command is under way'
  require_branch "$branch" "$final"
  switch_tree "$base" "$tree"
  if [ "$final" != "$head" ] && git merge-base --is-ancestor "$head" "$final"; then git reset -q "$final"; fi
  git update-ref "refs/heads/$branch" "$final"
  printf '%s\\0' "$(git rev-parse HEAD)"`;
