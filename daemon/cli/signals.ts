/**
 * Resolves at the first SIGTERM or SIGINT. Later signals are ignored, since under npm one Ctrl-C arrives twice: from
 * the terminal, and again from npm.
 */
export function stopRequested(): Promise<unknown> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}
