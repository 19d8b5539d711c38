/** Later signals are ignored: npm passes on the Ctrl-C that the terminal has already sent. */
export function stopRequested(): Promise<unknown> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}
