/** A run's directories on the Computer. */

import * as z from 'zod';
import { type GuestLink, trust } from '../computers/link/guest-link.js';
import { runScript } from '../computers/recipes/scripts.js';
import { fullSha } from '../protocol/git.js';
import type { RunReceipt } from '../protocol/methods/run.js';
import { WORKSPACE } from '../wire/guest.js';
import { ADD_FILES } from './add-files.js';
import { COPY_IGNORED } from './ignored-files.js';

const RUNS = `${WORKSPACE}/.runs`;

const REPOSITORIES_MAX = 1000;

export const AS_DAEMON =
  'export GIT_{AUTHOR,COMMITTER}_NAME=computerd GIT_{AUTHOR,COMMITTER}_EMAIL=computerd@localhost';

const REMOVE = `id=$1
  remove() {
    [ ! -d ${RUNS}/$id ] || chmod -R u+rwX ${RUNS}/$id
    rm -rf ${RUNS}/$id
    for name in *; do
      [ -e "$name/.git" ] && [ ! -L "$name" ] || continue
      for key in $(git -C "$name" for-each-ref --format='%(refname:lstrip=3)' "refs/computerd/runs/$id*"); do
        git -C "$name" worktree prune
        git -C "$name" update-ref -d "refs/heads/computerd/run/$key" "refs/computerd/runs/$key^" 2>/dev/null || true
        git -C "$name" update-ref -d "refs/computerd/runs/$key"
      done
      git -C "$name" for-each-ref --format='delete %(refname)' "refs/computerd/finals/$id" | git -C "$name" update-ref --stdin
    done
  }\n`;

/**
 * Gives a worktree each submodule that the checkout has, as it is there. A submodule is cloned from the checkout, so this
 * needs neither the network nor credentials.
 */
const COPY_SUBMODULES = `copy_submodules() {
    cd "$1"; [ -e .gitmodules ] || return 0
    git ls-files -z --stage | sed -zn 's/^160000 [^\\t]*\\t//p' | while IFS= read -r -d '' path; do
      [ -e "$1/$path/.git" ] && [ ! -e "$2/$path/.git" ] || continue
      cd "$1/$path"; at=$(git rev-parse HEAD); url=$(git remote get-url origin 2>/dev/null) || url=
      cp -p "$(git rev-parse --git-path index)" "$index"; add_files; files=$(indexed write-tree)
      git clone -q --no-checkout -- "$1/$path" "$2/$path"; cd "$2/$path"
      [ -z "$url" ] || git remote set-url origin -- "$url"
      git update-ref --no-deref HEAD "$at"; git read-tree --reset -u "$files"; git read-tree --reset "$at"
      git update-ref refs/computerd/base "$files"
      [ -z "$ignored" ] || (copy_ignored "$1/$path" "$2/$path")
      (copy_submodules "$1/$path" "$2/$path")
    done
  }\n`;

/**
 * Prints each repository's name, head and snapshot. The shared checkout is only read: the snapshot is made through a
 * copy of its index. The worktree gets the snapshot's files and the checkout's staged state, so uncommitted changes
 * stay uncommitted.
 */
const START = `${REMOVE}${ADD_FILES}${COPY_IGNORED}${COPY_SUBMODULES}
  isolate=$2; ignored=$3; index=$(mktemp -u)
  ${AS_DAEMON}
  if [ -n "$isolate" ]; then
    trap '[ $? = 0 ] || { cd ${WORKSPACE}; remove; }; rm -f "$index"*' EXIT
    mkdir -p ${RUNS}/$id; echo '*' >${RUNS}/.gitignore
  fi
  run=${RUNS}/$id; repositories=()
  for name in *; do [ ! -e "$name/.git" ] || [ -L "$name" ] || repositories+=("$name"); done
  names=$(IFS=/; echo "\${repositories[*]}")
  for name in "\${repositories[@]}"; do
    cd "./$name"
    head=$(git rev-parse -q --verify HEAD) || head=; snapshot=
    if [ -n "$isolate" ]; then
      base=\${head:-$(git commit-tree -m 'Empty' "$(git mktree </dev/null)")}
      staging=$(git rev-parse --git-path index); rm -f "$index"; [ ! -e "$staging" ] || cp -p "$staging" "$index"
      staged=$(indexed write-tree 2>/dev/null) || staged=$base
      add_files
      snapshot=$(git commit-tree -p "$base" -m "Before run $id" "$(indexed write-tree)")
      # Two directories may be worktrees of one repository.
      key=$id; for ((n = 2; ; n++)); do git show-ref -q "refs/computerd/runs/$key" || break; key=$id-$n; done
      git update-ref "refs/computerd/runs/$key" "$snapshot"
      git worktree add -q --no-checkout -b "computerd/run/$key" "$run/$name" "$base"
      git -C "$run/$name" read-tree --reset -u "$snapshot"
      git -C "$run/$name" read-tree --reset "$staged"
      [ -z "$ignored" ] || (copy_ignored "$PWD" "$run/$name")
      (copy_submodules "$PWD" "$run/$name")
    fi
    printf '%s\\0' "$name" "$head" "$snapshot"
    cd ${WORKSPACE}
  done`;

const sha = fullSha.or(z.literal('')).transform((text) => text || undefined);
const row = z.tuple([
  z
    .string()
    .max(1024)
    .regex(/^[^/.][^/]*$/),
  sha,
  sha,
]);

export const directoryOf = (runId: string) => `${RUNS}/${runId}`;
export const branchOf = (runId: string) => `computerd/run/${runId}`;

/** Finds the repositories directly under `/workspace`. With `isolate`, gives the run a worktree of each. */
export async function startRun(
  link: GuestLink,
  runId: string,
  { isolate, ignoredFiles }: { isolate: boolean; ignoredFiles: boolean },
  signal: AbortSignal,
): Promise<RunReceipt['baseSnapshot']> {
  const printed = await runScript(link, 'The run could not be started', START, {
    args: [runId, isolate ? 'yes' : '', ignoredFiles ? 'yes' : ''],
    signal,
  });
  return checkoutsIn(printed, isolate ? directoryOf(runId) : WORKSPACE);
}

/** Reads a name, a head and a snapshot for each repository in `directory`. */
export function checkoutsIn(printed: string, directory: string): RunReceipt['baseSnapshot'] {
  const fields = printed.split('\0', 3 * REPOSITORIES_MAX + 1);
  return Array.from({ length: Math.floor(fields.length / 3) }, (_, index) => {
    const [name, headSha, snapshotSha] = trust('exec', () => row.parse(fields.slice(3 * index, 3 * index + 3)));
    return { name, path: `${directory}/${name}`, headSha, snapshotSha };
  });
}

export async function removeRun(link: GuestLink, runId: string): Promise<void> {
  await runScript(link, "The run's files could not be removed", `${REMOVE} remove`, { args: [runId] });
}
