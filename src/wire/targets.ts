/** Whether the focus is where a caller wants it. The daemon and the guest judge that alike. */
import type { Target } from '../protocol/revision.js';

/** What is unknown on either side counts as unchanged. */
export function differs(a: unknown, b: unknown): boolean {
  return a !== undefined && b !== undefined && a !== b;
}

export function targetDiffers(a: Target = {}, b: Target = {}): boolean {
  return differs(a.windowId, b.windowId) || differs(a.pid, b.pid) || differs(a.app, b.app);
}

/** Whether `app` matches one of a window's names. A window with no known name matches any `app`. */
export function matchesApp(app: string, names: string[]): boolean {
  const wanted = app.toLowerCase();
  const known = names.map((name) => name.trim().toLowerCase()).filter(Boolean);
  return known.length === 0 || known.some((name) => name.includes(wanted) || wanted.includes(name));
}
