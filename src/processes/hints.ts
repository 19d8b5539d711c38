const SIGPIPE_EXIT_CODE = 141;

/** A program that cannot open its display says so within this much of its last output. */
const STDERR_TAIL_BYTES = 4096;

/** A hint for an exit code whose cause is not obvious. */
export function hintFor(exitCode: number | undefined): string | undefined {
  if (exitCode !== SIGPIPE_EXIT_CODE) return undefined;
  return (
    "A pipe's reader, such as `head` or `grep -q`, closed early, and SIGPIPE ended the writer. Under `pipefail` that " +
    'fails the pipeline, and a strict command stops there. Put `set +o pipefail;` first, or pass `strict: false`.'
  );
}

/** For a command that ran while its Bot had no desktop. */
export function hintWithoutDesktop(stderr: Uint8Array): string | undefined {
  if (!/open.*display|\$DISPLAY/i.test(new TextDecoder().decode(stderr.subarray(-STDERR_TAIL_BYTES)))) return undefined;
  return (
    'The command ran without a display, because this Computer has no room for another desktop. ' +
    "It gets one once another Bot's desktop has closed, through idleness or the API's `desktop.close`."
  );
}
