import { changes, type Revision, type RevisionField } from '../protocol/revision.js';

const FIELDS = Object.keys(changes) as RevisionField[];

/** The field to blame when `current` is no longer what was `pinned`. A fact unknown on either side has not changed. */
export function firstChange(pinned: Partial<Revision>, current: Partial<Revision>): RevisionField | undefined {
  return FIELDS.find(
    (field) => pinned[field] !== undefined && current[field] !== undefined && pinned[field] !== current[field],
  );
}
