import { createContext, Script } from 'node:vm';
import { invalidField } from '../../protocol/errors.js';

/** A pattern can take exponential time, and the guest does nothing else meanwhile. */
const MATCH_MS_MAX = 1000;

let sandbox: { context: ReturnType<typeof createContext>; script: Script } | undefined;

/** `^` and `$` match at each line. */
export function matches(pattern: string, text: string): boolean {
  sandbox ??= { context: createContext(), script: new Script("new RegExp(pattern, 'm').test(text)") };
  const { context, script } = sandbox;
  try {
    return script.runInContext(Object.assign(context, { pattern, text }), { timeout: MATCH_MS_MAX });
  } catch {
    throw invalidField('pattern', 'takes too long to match');
  } finally {
    context.text = '';
  }
}
