/** The revision rules, as pure functions. */

import { changes } from '../protocol/changes.js';
import type { Revision, RevisionField } from '../protocol/revision.js';
import { differs, targetDiffers } from '../wire/targets.js';

const FIELDS = Object.keys(changes) as RevisionField[];

/**
 * The first field in which `current` differs from `pinned`. A field that is unknown on either side counts as unchanged.
 */
export function firstChange(pinned: Partial<Revision>, current: Partial<Revision>): RevisionField | undefined {
  return FIELDS.find((field) =>
    field === 'target' ? targetDiffers(pinned.target, current.target) : differs(pinned[field], current[field]),
  );
}
