import { ComputerError } from '../../protocol/errors.js';
import type { GitAccess } from '../../protocol/git.js';
import { nameOf, type Recipe, type RecipeView, type Repository } from '../../protocol/recipe.js';
import { HOME, WORKSPACE } from '../../wire/guest.js';
import type { Context } from '../context.js';
import type { Parts } from '../lifecycle/parts.js';
import type { GuestIdentity } from '../lifecycle/status.js';
import type { Backend } from '../link/backend.js';
import type { GuestLink } from '../link/guest-link.js';
import type { Standby } from '../link/guests.js';
import { buildDigestOf } from '../link/guests.js';
import { noteOutcome } from '../problems.js';
import type { Applied, Assignment } from '../record.js';
import { withGitAccess } from './git.js';
import type { Installs } from './installs.js';
import { runScript, runUsersScript, tailOf } from './scripts.js';

/**
 * Clones under a temporary name, and renames the clone once it is complete. When an existing checkout moves to another
 * ref, git itself refuses to lose changes.
 */
const CHECK_OUT = `name=$1 url=$2 ref=$3 mayMove=$4
  if [ ! -e "$name" ]; then
    staged=.clone-$name; rm -rf "$staged"; trap 'rm -rf "/workspace/$staged"' EXIT
    git clone -q -- "$url" "$staged"; cd "$staged"
  elif [ -n "$mayMove" ]; then
    cd "$name"; git --git-dir=.git remote set-url origin -- "$url"; git fetch -q --tags --force --prune origin
    [ -n "$ref" ] || { git remote set-head origin --auto >/dev/null; ref=$(git symbolic-ref --short refs/remotes/origin/HEAD | cut -d/ -f2-); }
    # A local branch may have the name, and be another history.
    if git show-ref -q "refs/remotes/origin/$ref"; then git checkout -q "$ref" --; git merge -q --ff-only "refs/remotes/origin/$ref"; fi
  else exit 0; fi
  [ -z "$ref" ] || git checkout -q "$ref" -- 2>/dev/null || { git fetch -q origin "$ref"; git checkout -q --detach FETCH_HEAD; }
  git submodule sync -q --recursive; git submodule update -q --init --recursive
  [ -z "\${staged-}" ] || mv -T "$PWD" "../$name"
  echo done`;

const NOTHING: Applied = { repositories: {} };

/**
 * Where commands start: the only repository, or `/workspace` if there are several. Undefined means the Bot's directory.
 */
export function defaultCwdOf({ repositories = [] }: Recipe): string | undefined {
  const [first, second] = repositories;
  return first && (second ? WORKSPACE : `${WORKSPACE}/${nameOf(first)}`);
}

/** Brings a recipe's checkouts and setup to one Computer's volumes, once, and what was installed to each backend. */
export class Provisioner {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #installs: Installs;
  /** The backends on which a try has been made, and whether one has failed. */
  readonly #hasFailed = new WeakMap<Backend, boolean>();
  /** The try that is under way or has succeeded, on the latest backend. */
  #latest?: { backend: Backend; run: Promise<void> };

  constructor(context: Context, parts: Parts, installs: Installs) {
    this.#installs = installs;
    this.#context = context;
    this.#parts = parts;
  }

  /**
   * Concurrent callers share one try, and the next call after a failure tries again. Existing checkouts keep their ref.
   */
  async ensure(backend: Backend, git?: GitAccess): Promise<void> {
    const known = this.#latest?.backend === backend ? this.#latest.run : undefined;
    // The shared try may have failed because it lacked this caller's credentials.
    if (known) return git ? known.catch(() => this.ensure(backend, git)) : known;
    if (!this.#hasFailed.has(backend)) {
      this.#hasFailed.set(backend, false);
      backend.onEvent((event) => event.type === 'installed' && this.#installs.note(backend.link, event.installed));
    }
    const run = this.#apply(backend.link, this.#parts.volumeSets.currentId, backend.recipe, { git, anew: false });
    if (!backend.link.ended.aborted) this.#latest = { backend, run };
    const forget = () => {
      this.#hasFailed.set(backend, true);
      if (this.#latest?.run === run) this.#latest = undefined;
    };
    const note = (error?: unknown) =>
      backend.link.ended.aborted || noteOutcome(this.#context.records, this.#parts.record, 'recipe', error);
    run.catch(forget).finally(this.#parts.activity.begin());
    run
      .then(() => note(), note)
      .catch((err: unknown) => this.#context.log.warn({ err }, "recipe's outcome not stored"));
    return run;
  }

  /** For a caller who may mend a failure. It waits for a backend's first try, and makes no other. */
  async tried(backend: Backend): Promise<void> {
    if (!this.#hasFailed.get(backend)) await this.ensure(backend).catch(() => {});
  }

  /** For work that no caller waits for. Like `tried` it makes no second try, but it fails until one has succeeded. */
  async requireApplied(backend: Backend): Promise<void> {
    if (this.#latest?.backend === backend || !this.#hasFailed.get(backend)) return this.ensure(backend);
    throw new ComputerError('provider-failure', "The recipe's checkouts or setup have failed.");
  }

  /** Like `ensure`, for a standby. Resolves to true if there was nothing to do. */
  async complete({ link, volumeSetId, assignment }: Standby, git?: GitAccess): Promise<boolean> {
    const before = this.#parts.volumeSets.find(volumeSetId)?.applied;
    await this.#apply(link, volumeSetId, assignment.recipe, { git, anew: false });
    return this.#parts.volumeSets.find(volumeSetId)?.applied === before;
  }

  /** Like `complete`, but also moves the checkouts whose URL or ref has changed, and runs the setup again. */
  redo({ link, volumeSetId, assignment }: Standby, git?: GitAccess): Promise<void> {
    return this.#apply(link, volumeSetId, assignment.recipe, { git, anew: true });
  }

  describe(assignment: Assignment, guest: GuestIdentity | undefined): RecipeView {
    const { recipe, recipeRevision: revision } = assignment;
    const { records, settings } = this.#context;
    const { volumeSets } = this.#parts;
    const { environment = {}, setup, ...shown } = recipe;
    const applied = volumeSets.current?.applied ?? NOTHING;
    const matches =
      guest &&
      guest.buildDigest === buildDigestOf(settings, assignment) &&
      (recipe.repositories ?? []).every((one) => applied.repositories[nameOf(one)] === this.#checkoutDigest(one)) &&
      (!setup || applied.setup === this.#setupDigest(recipe));
    return {
      ...shown,
      revision,
      digest: records.digestOf(recipe),
      environmentNames: Object.keys(environment),
      hasSetup: Boolean(setup),
      matches,
    };
  }

  async #apply(
    link: GuestLink,
    volumeSetId: string,
    recipe: Recipe,
    { git, anew }: { git?: GitAccess; anew: boolean },
  ): Promise<void> {
    const { volumeSets } = this.#parts;
    await this.#installs.prepare(link, volumeSetId, recipe);
    const env = withGitAccess(recipe.environment ?? {}, git);
    let applied = volumeSets.find(volumeSetId)?.applied ?? NOTHING;
    const note = (more: Partial<Applied>) => {
      applied = { ...applied, ...more };
      volumeSets.note(volumeSetId, { applied });
    };
    for (const repository of recipe.repositories ?? []) {
      const [name, digest] = [nameOf(repository), this.#checkoutDigest(repository)];
      if (applied.repositories[name] === digest || (Object.hasOwn(applied.repositories, name) && !anew)) continue;
      const isDone = await checkOut(link, repository, env, anew);
      note({ repositories: { ...applied.repositories, [name]: isDone ? digest : '' } });
    }
    if (!recipe.setup || (applied.setup === this.#setupDigest(recipe) && !anew)) return;
    const { exitCode, timedOut, stdout } = await runUsersScript(link, recipe.setup, {
      cwd: defaultCwdOf(recipe) ?? HOME,
      env,
    });
    if (exitCode === 0 && !timedOut) return note({ setup: this.#setupDigest(recipe) });
    const how = timedOut ? 'took too long' : `ended with ${exitCode}`;
    throw new ComputerError('provider-failure', `The recipe's setup ${how}: ${tailOf(stdout)}`, {
      reason: 'setup_failed',
    });
  }

  #checkoutDigest({ url, ref }: Repository): string {
    return this.#context.records.digestOf({ url, ref });
  }

  #setupDigest({ setup, image, packages, repositories }: Recipe): string {
    return this.#context.records.digestOf({ setup, image, packages, repositories: repositories?.map(nameOf) });
  }
}

/** Resolves to true if the checkout is now at its ref, and to false if an existing directory was left untouched. */
async function checkOut(
  link: GuestLink,
  repository: Repository,
  env: Record<string, string>,
  mayMove: boolean,
): Promise<boolean> {
  const { url, ref = '' } = repository;
  const args = [nameOf(repository), url, ref, mayMove ? 'yes' : ''];
  try {
    return (await runScript(link, `The repository ${url} could not be checked out`, CHECK_OUT, { args, env })) !== '';
  } catch (thrown) {
    const error = ComputerError.from(thrown);
    if (error.code !== 'provider-failure' || error.reason) throw error;
    const lacksCredentials = /could not read (Username|Password)|Authentication failed/.test(error.message);
    throw error.with({
      reason: 'checkout_failed',
      hint: lacksCredentials ? 'Pass its credentials as `git`.' : undefined,
    });
  }
}
