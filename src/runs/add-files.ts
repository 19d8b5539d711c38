/**
 * Bash: `add_files` updates the index `$index` from the working directory, as `git add -A` would. But it skips
 * submodules and nested repositories, so it neither fails on them nor runs git under their settings. Its arguments go to
 * `git ls-files`.
 */
export const ADD_FILES = `indexed() { GIT_INDEX_FILE=$index git "$@"; }
  add_files() {
    changed() { indexed diff-files -z --name-only --ignore-submodules=all "$@"; }
    changed --diff-filter=D >"$index.paths"; indexed update-index -z --force-remove --stdin <"$index.paths"
    { changed; indexed ls-files -z --others --exclude-standard "$@" | sed -z '\\,/$,d'; } >"$index.paths"
    indexed update-index -z --add --replace --stdin <"$index.paths"; rm "$index.paths"
  }\n`;
