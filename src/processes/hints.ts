const SIGPIPE_EXIT_CODE = 141;

/** What an exit code does not say by itself. */
export function hintFor(exitCode: number | undefined): string | undefined {
  if (exitCode !== SIGPIPE_EXIT_CODE) return undefined;
  return (
    "A pipe's reader, such as `head` or `grep -q`, closed early, and SIGPIPE ended the writer. Under `pipefail` that " +
    'fails the pipeline, and a strict command stops there. Put `set +o pipefail;` first, or pass `strict: false`.'
  );
}
