/** What git does for forks. A candidate's repository is only ever fetched from, so its settings and hooks run nowhere. */
import { z } from 'zod';
import { withGitAccess } from '../../computers/git.js';
import { type GuestLink, trust } from '../../computers/guest-link.js';
import { runScript, type ScriptOptions } from '../../computers/scripts.js';
import { fullSha, type GitAccess } from '../../protocol/git.js';
import { MiB } from '../../protocol/limits.js';
import type { Suite } from '../../protocol/methods/fork.js';
import { WORKSPACE } from '../../wire/guest.js';

const DIFF_BYTES_MAX = MiB;
const EDITED_PATHS_MAX = 100;

/** A commit, and the tree of the files beside it, which has the uncommitted changes too. */
export interface GitState {
  sha: string;
  tree: string;
}

export interface Checkout {
  link: GuestLink;
  repository: string;
  signal?: AbortSignal;
}

const FUNCTIONS = `gitdir=$PWD/.git; index=$(mktemp -u); candidate=
  trap 'rm -f "$index"; [ -z "$candidate" ] || { chmod -R u+rwX "$candidate"; rm -rf "$candidate"; }' EXIT
  indexed() { GIT_INDEX_FILE=$index git "$@"; }
  # Every file is hashed anew, so no index can hide a change.
  tree_of() { rm -f "$index"; indexed read-tree "$1"; indexed -C "$2" --git-dir="$gitdir" --work-tree=. add -A; indexed write-tree; }
  switch_tree() { rm -f "$index"; indexed read-tree "$1"; indexed update-index -q --refresh || true; indexed read-tree -m -u "$1" "$2"; }
  patch() { git diff-tree -r -p --binary --full-index --no-ext-diff --no-textconv "$@"; }
  digest() { sha256sum | cut -c1-64; }
  import() {
    candidate=$1
    [ -d "$candidate/.git" ] && [ ! -L "$candidate/.git" ] || conflict "the candidate's files are no longer a git repository"
    git fetch -q --no-tags --no-recurse-submodules "$candidate/.git" HEAD
    final=$(git rev-parse FETCH_HEAD); tree=$(tree_of "$final" "$candidate")
  }\n`;

const BEGIN = `branch=$1; head=$(git rev-parse -q --verify HEAD) || conflict 'it has no commit'
  sha=\${2:-$head}; parent=$(tree_of "$head" .)
  git cat-file -e "$sha^{commit}" 2>/dev/null || git fetch -q origin "$sha"
  git checkout -q -B "$branch" "$sha"
  observed=$(git rev-parse HEAD); tree=$parent; [ "$observed" = "$head" ] || tree=$(tree_of "$observed" .)
  for path in "\${@:3}"; do [ -n "$(git ls-tree "$tree" -- "$path")" ] || conflict "suite.paths: git tracks no $path"; done
  printf '%s\\0' "$head" "$parent" "$observed" "$tree" "$(patch "$observed" "$tree" | digest)"`;

const EXAMINE = `base=$(tree_of HEAD .); import "$1"
  printf '%s\\0' "$base" "$final" "$tree" "$(patch "$base" "$tree" | digest)"
  patch "$base" "$tree" | tr -d '\\0' | head -c ${DIFF_BYTES_MAX + 1} || true`;

/** The judge is put into the tree, not over the files, so no link of the candidate's is ever followed. Input: its further files. */
const STAGE = `final=$1; tree=$2; paths=("\${@:3}"); base=$(tree_of HEAD .)
  rm -f "$index"; indexed read-tree "$tree"
  if [ \${#paths[@]} != 0 ]; then
    indexed ls-files -z -- "\${paths[@]}" | indexed update-index -z --force-remove --stdin
    git ls-tree -r -z "$base" -- "\${paths[@]}" | indexed update-index -z --index-info
  fi
  indexed update-index -z --index-info
  judged=$(indexed write-tree)
  switch_tree "$base" "$judged"; git reset -q "$final"
  printf '%s\\0' "$judged" "$(tree_of "$judged" .)"
  [ \${#paths[@]} = 0 ] || git diff-tree -r -z --name-only "$base" "$tree" -- "\${paths[@]}"`;

/** The current branch follows the candidate only if it loses no commit by that. */
const KEEP = `candidate=$1; branch=$2; forked=$3; checked=$4
  head=$(git rev-parse HEAD); base=$(tree_of HEAD .)
  [ "$head $base" = "$forked" ] || conflict 'the repository has changed since the fork'
  import "$candidate"
  [ "$final $tree" = "$checked" ] || conflict 'its files are not read here as they were at the check'
  while IFS= read -rd '' path; do
    [ ! -f "$path" ] && [ ! -L "$path" ] || conflict "it would overwrite the ignored file $path"
  done < <(git diff-tree -r -z --name-only --diff-filter=A "$base" "$tree")
  [ ! -e "$gitdir/index.lock" ] || conflict 'another git command is under way'
  [ "$(git symbolic-ref -q HEAD)" = "refs/heads/$branch" ] || git update-ref "refs/heads/$branch" "$final"
  switch_tree "$base" "$tree"
  if [ "$final" != "$head" ] && git merge-base --is-ancestor "$head" "$final"; then git reset -q "$final"; fi
  printf '%s\\0' "$(git rev-parse HEAD)"`;

const digest = z.string().regex(/^[0-9a-f]{64}$/);

async function git<Fields extends z.ZodType>(
  { link, repository, signal }: Checkout,
  failure: string,
  script: string,
  fields: Fields,
  options: ScriptOptions,
): Promise<z.output<Fields>> {
  const printed = await runScript(link, failure, FUNCTIONS + script, {
    ...options,
    cwd: `${WORKSPACE}/${repository}`,
    signal,
  });
  return trust('exec', () => fields.parse(printed.split('\0')));
}

const fieldsOf = <const Items extends [z.ZodType, ...z.ZodType[]]>(...items: Items) => z.tuple(items, z.string());

export async function repositoriesOf(link: GuestLink): Promise<string[]> {
  const list = `for name in *; do [ ! -d "$name/.git" ] || [ -L "$name" ] || printf '%s\\0' "$name"; done`;
  return (await runScript(link, 'The repositories could not be listed', list)).split('\0').slice(0, -1);
}

/** Puts a new fork on its branch. */
export async function begin(
  checkout: Checkout,
  wish: { branch: string; sha?: string; suite: Suite; env?: Record<string, string>; git?: GitAccess },
) {
  const [head, parentTree, sha, tree, dirtyDigest] = await git(
    checkout,
    `The repository ${checkout.repository} could not be forked`,
    BEGIN,
    fieldsOf(fullSha, fullSha, fullSha, fullSha, digest),
    {
      args: [wish.branch, wish.sha ?? '', ...wish.suite.paths],
      env: withGitAccess(wish.env ?? {}, wish.git),
    },
  );
  return { parent: { sha: head, tree: parentTree }, sha, tree, dirtyDigest };
}

/** Reads a candidate's files, which are at `directory`, into the base's repository, and removes them. */
export async function examine(checkout: Checkout, directory: string) {
  const [baseTree, sha, tree, diffDigest, diff = ''] = await git(
    checkout,
    'The candidate could not be read',
    EXAMINE,
    fieldsOf(fullSha, fullSha, fullSha, digest),
    { args: [directory] },
  );
  return {
    baseTree,
    sha,
    tree,
    diffDigest,
    diff: diff.slice(0, DIFF_BYTES_MAX).toWellFormed(),
    truncated: Buffer.byteLength(diff) > DIFF_BYTES_MAX,
  };
}

/** Gives the base's checkout the candidate's files, but for the judge's. */
export async function stage(checkout: Checkout, { sha, tree }: GitState, { paths, files }: Suite) {
  const failure = 'The suite could not be put in place';
  const entries: string[] = [];
  for (const [path, text] of Object.entries(files)) {
    const [blob] = await git(checkout, failure, `git hash-object -w --stdin | tr '\\n' '\\0'`, fieldsOf(fullSha), {
      stdin: Buffer.from(text),
    });
    entries.push(`${text.startsWith('#!') ? 100755 : 100644} ${blob}\t${path}\0`);
  }
  const [wanted, found, ...edited] = await git(checkout, failure, STAGE, fieldsOf(fullSha, fullSha), {
    args: [sha, tree, ...paths],
    stdin: Buffer.from(entries.join('')),
  });
  return { isVerified: wanted === found, editedPaths: edited.slice(0, -1).slice(0, EDITED_PATHS_MAX) };
}

/** Applies the candidate at `directory`, and resolves to the head afterwards. */
export async function keep(
  checkout: Checkout,
  directory: string,
  wish: { branch: string; forked: GitState; checked: GitState },
): Promise<string> {
  const states = [wish.forked, wish.checked].map(({ sha, tree }) => `${sha} ${tree}`);
  const [head] = await git(checkout, 'The fork was not applied', KEEP, fieldsOf(fullSha), {
    args: [directory, wish.branch, ...states],
  });
  return head;
}
