/** What git does for forks. */

import * as z from 'zod';
import { type GuestLink, trust } from '../computers/link/guest-link.js';
import { withGitAccess } from '../computers/recipes/git.js';
import { runScript, type ScriptOptions } from '../computers/recipes/scripts.js';
import { fullSha, type GitAccess } from '../protocol/git.js';
import { DIFF_BYTES_MAX } from '../protocol/limits.js';
import type { Suite } from '../protocol/methods/fork.js';
import { WORKSPACE } from '../wire/guest.js';
import { BEGIN, EXAMINE, FUNCTIONS, KEEP, STAGE } from './git-scripts.js';

const EDITED_PATHS_MAX = 100;

/** A commit, and the tree of the working directory, which includes uncommitted changes. */
export interface GitState {
  sha: string;
  tree: string;
}

export interface Checkout {
  link: GuestLink;
  repository: string;
  signal?: AbortSignal;
}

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
  params: { branch: string; sha?: string; suite: Suite; env?: Record<string, string>; git?: GitAccess },
) {
  const [head, sha, tree, dirtyDigest] = await git(
    checkout,
    `The repository ${checkout.repository} could not be forked`,
    BEGIN,
    fieldsOf(fullSha, fullSha, fullSha, digest),
    {
      args: [params.branch, params.sha ?? '', ...params.suite.paths],
      env: withGitAccess(params.env ?? {}, params.git),
    },
  );
  return { head, sha, tree, dirtyDigest };
}

/** Imports the candidate at `directory` into the base's repository, and then deletes `directory`. */
export async function examine(checkout: Checkout, directory: string) {
  const [baseTree, sha, tree, diffDigest, changedSubmodule, diff = ''] = await git(
    checkout,
    'The candidate could not be read',
    EXAMINE,
    fieldsOf(fullSha, fullSha, fullSha, digest, z.string()),
    { args: [directory] },
  );
  return {
    baseTree,
    isWhole: changedSubmodule === '',
    sha,
    tree,
    diffDigest,
    diff: diff.slice(0, DIFF_BYTES_MAX).toWellFormed(),
    truncated: Buffer.byteLength(diff) > DIFF_BYTES_MAX,
  };
}

/** Puts the candidate's files in the base's checkout. The suite's own files are not taken from the candidate. */
export async function stage(checkout: Checkout, { sha, tree }: GitState, { paths, files, artifacts }: Suite) {
  const failure = 'The suite could not be put in place';
  const entries: string[] = [];
  for (const [path, text] of Object.entries(files)) {
    const [blob] = await git(checkout, failure, `git hash-object -w --stdin | tr '\\n' '\\0'`, fieldsOf(fullSha), {
      stdin: Buffer.from(text),
    });
    entries.push(`${text.startsWith('#!') ? 100755 : 100644} ${blob}\t${path}\0`);
  }
  const [differing, ...edited] = await git(checkout, failure, STAGE, fieldsOf(z.string()), {
    args: [sha, tree, ...paths],
    stdin: Buffer.from(entries.join('')),
  });
  // Existing files at the artifact paths are deleted, so that any artifact found later was made by the suite.
  if (artifacts.length > 0) await git(checkout, failure, 'rm -rf -- "$@"', z.unknown(), { args: artifacts });
  return { isVerified: differing === '', editedPaths: [...new Set(edited.slice(0, -1))].slice(0, EDITED_PATHS_MAX) };
}

/** Applies the candidate at `directory`, and resolves to the head afterwards. */
export async function keep(
  checkout: Checkout,
  directory: string,
  params: { branch: string; forked: GitState; checked: GitState },
): Promise<string> {
  const states = [params.forked, params.checked].map(({ sha, tree }) => `${sha} ${tree}`);
  const [head] = await git(checkout, 'The fork was not applied', KEEP, fieldsOf(fullSha), {
    args: [directory, params.branch, ...states],
  });
  return head;
}
