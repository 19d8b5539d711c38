/** The revision rules, as pure functions. */
import { changes, type Revision, type RevisionField, type Target } from '../protocol/revision.js';

const FIELDS = Object.keys(changes) as RevisionField[];

function differs(a: unknown, b: unknown): boolean {
  return a !== undefined && b !== undefined && a !== b;
}

function targetDiffers(a: Target = {}, b: Target = {}): boolean {
  return differs(a.windowId, b.windowId) || differs(a.pid, b.pid) || differs(a.app, b.app);
}

/**
 * The first field in which `current` differs from `pinned`. A field that is unknown on either side counts as unchanged.
 */
export function firstChange(pinned: Partial<Revision>, current: Partial<Revision>): RevisionField | undefined {
  return FIELDS.find((field) =>
    field === 'target' ? targetDiffers(pinned.target, current.target) : differs(pinned[field], current[field]),
  );
}

/** Whether `app` matches one of a window's names. A window with no known name matches any `app`. */
export function matchesApp(app: string, names: string[]): boolean {
  const wanted = app.toLowerCase();
  const known = names.map((name) => name.trim().toLowerCase()).filter(Boolean);
  return known.length === 0 || known.some((name) => name.includes(wanted) || wanted.includes(name));
}
