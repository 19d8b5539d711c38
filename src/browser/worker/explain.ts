import { stripVTControlCharacters } from 'node:util';
import { errors } from 'playwright-core';
import { ComputerError, messageOf } from '../../protocol/errors.js';

const LOG_LINES = 4;

/** Ignores a timeout in which the input was delivered, and only the navigation that it caused is slow. */
export function unlessLoading(error: unknown): void {
  if (!(error instanceof errors.TimeoutError && /waiting for scheduled navigations/.test(error.message))) throw error;
}

/** Throws a ComputerError with the first line of Playwright's error, and the last things that Playwright waited for. */
export function explain(error: unknown): never {
  if (error instanceof ComputerError) throw error;
  const [first = '', ...log] = stripVTControlCharacters(messageOf(error)).split('\n');
  const what = first.replace(/^[\w.]+: (Error: )?/, '').slice(0, 500);
  const causes = log.filter((line) => /intercepts|is not |did not find|navigating to/.test(line));
  // An element is shown with its attributes, and a field's `value` may be a password.
  const steps = [
    ...new Set(
      causes.map((line) =>
        line
          .replace(/<(input|textarea)\b.*>/, '<$1>')
          .replace(/^[\s\d×-]+/, '')
          .slice(0, 300),
      ),
    ),
  ].slice(-LOG_LINES);
  const message = [what, ...steps].join('\n');
  const hint =
    steps.length === 0 || /navigating/.test(message) ? 'If the page hangs, close it with `closeTab`.' : undefined;
  if (error instanceof errors.TimeoutError) {
    const reason = steps.at(-1)?.includes('is not enabled') ? 'element_disabled' : undefined;
    throw new ComputerError('timeout', message, { reason, hint });
  }
  if (/net::ERR_/.test(what))
    throw new ComputerError('provider-failure', `The page could not be loaded: ${what}`, {
      reason: 'navigation_failed',
    });
  throw new ComputerError(/crashed|closed/.test(what) ? 'provider-failure' : 'invalid-request', message);
}
