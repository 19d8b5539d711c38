/** What a write run has made of its worktrees. Neither script touches a file, an index or a branch of theirs. */
import type { GuestLink } from '../computers/link/guest-link.js';
import { runScript } from '../computers/recipes/scripts.js';
import { DIFF_BYTES_MAX } from '../protocol/limits.js';
import type { RunReceipt } from '../protocol/methods/run.js';
import type { Result } from '../protocol/methods.js';
import { ADD_FILES } from './add-files.js';
import { COPIED_LIST } from './ignored-files.js';
import { AS_DAEMON, checkoutsIn, directoryOf } from './worktrees.js';

const FUNCTIONS = `${ADD_FILES}
  index=$(mktemp -u); trap 'rm -f "$index"*' EXIT
  ${AS_DAEMON}
  enter() { [ -e "$1/.git" ] || conflict "$1 is no longer a git worktree"; cd "$1"; }
  files() {
    staging=$(git rev-parse --git-path index); rm -f "$index"; [ ! -e "$staging" ] || cp -p "$staging" "$index"
    copied=$(git rev-parse --git-path ${COPIED_LIST}); [ -e "$copied" ] || copied=/dev/null
    add_files --exclude-from="$copied"; indexed write-tree
  }
  # Runs a command in each submodule, at any depth, with its path as the last argument.
  in_submodules() {
    git ls-files -z --stage | sed -zn 's/^160000 [^\\t]*\\t//p' | while IFS= read -r -d '' path; do
      [ ! -e "$path/.git" ] || (cd "./$path"; "$1" "$2$path/"; in_submodules "$1" "$2$path/")
    done
  }\n`;

const SEAL = `${FUNCTIONS}
  id=$1; top=$2; shift 2
  seal_submodule() { tree=$(files); git update-ref refs/computerd/final "$tree"; }
  for name; do
    enter "$top/$name"
    head=$(git rev-parse -q --verify HEAD) || head=; tree=$(files); snapshot=$head
    [ -n "$head" ] && [ "$tree" = "$(git rev-parse "$head^{tree}")" ] ||
      snapshot=$(git commit-tree \${head:+-p "$head"} -m "After run $id" "$tree")
    git update-ref "refs/computerd/finals/$id/$snapshot" "$snapshot"
    in_submodules seal_submodule ''
    printf '%s\\0' "$name" "$head" "$snapshot"
  done`;

/** Takes four arguments for each repository: its directory, the prefix for its paths, its base, and its end or nothing. */
const DIFF = `${FUNCTIONS}
  echo '* -diff' >"$index.binary"
  compare() {
    git -c core.attributesFile="$1" diff-tree -r -p -M --binary --no-ext-diff --no-textconv --src-prefix="a/$2" --dst-prefix="b/$2" "\${@:3}"
  }
  as_text() { compare /dev/null "$@" >"$index.patch" && iconv -f utf-8 -t utf-8 "$index.patch" >/dev/null 2>&1 && cat "$index.patch"; }
  # An answer is Unicode, so a file in another encoding goes as a binary patch.
  patch() {
    as_text "$@" || git diff-tree -r -z --name-only "$2" "$3" | while IFS= read -r -d '' file; do
      as_text "$@" -- "$file" || compare "$index.binary" "$@" -- "$file"
    done
  }
  patch_submodule() {
    base=$(git rev-parse -q --verify refs/computerd/base) || base=HEAD
    tree=$([ -n "$end" ] && git rev-parse -q --verify refs/computerd/final || files)
    patch "$1" "$base" "$tree"
  }
  while (($#)); do
    enter "$1"; end=$4; tree=\${end:-$(files)}
    patch "$2" "$3" "$tree"; in_submodules patch_submodule "$2"
    shift 4
  done | { head -c ${DIFF_BYTES_MAX + 1}; cat >/dev/null; }`;

type Run = Pick<RunReceipt, 'runId' | 'baseSnapshot' | 'finalSnapshot'>;

/** Makes a commit of all that each worktree holds. It lasts until the run is pruned. */
export async function sealRun(link: GuestLink, { runId, baseSnapshot }: Run, signal: AbortSignal) {
  const args = [runId, directoryOf(runId), ...baseSnapshot.map(({ name }) => name)];
  return checkoutsIn(
    await runScript(link, "The run's files could not be read", SEAL, { args, signal }),
    directoryOf(runId),
  );
}

export async function diffRun(link: GuestLink, run: Run, signal: AbortSignal): Promise<Result<'run.diff'>> {
  const { baseSnapshot, finalSnapshot } = run;
  const args = baseSnapshot.flatMap(({ name, path, snapshotSha = '' }) => [
    path,
    baseSnapshot.length > 1 ? `${name}/` : '',
    snapshotSha,
    finalSnapshot?.find((one) => one.name === name)?.snapshotSha ?? '',
  ]);
  const diff = await runScript(link, "The run's changes could not be read", DIFF, { args, signal });
  const truncated = Buffer.byteLength(diff) > DIFF_BYTES_MAX;
  return { diff: truncated ? diff.slice(0, diff.lastIndexOf('\n') + 1) : diff, truncated };
}
