/** The layout as data: the kinds of durable root, and where each is mounted under the home directory. */
import * as z from 'zod';
import { TENANT_DIRECTORY } from '../computers/tenants.js';
import { id } from '../protocol/fields.js';
import { pathProblem } from '../protocol/paths.js';
import { OWN_DIRECTORY } from '../wire/guest.js';

export const PLACEHOLDER = /\{(bot|project|package|root)\}/g;

const layoutEntry = z.strictObject({
  kind: z.string().regex(/^[a-z][a-z0-9-]{0,63}$/, 'use up to 64 lower-case letters, digits and hyphens'),
  /** If set, the entry applies only to the root of this kind that has this id. */
  rootId: id.optional(),
  scope: z.enum(['bot', 'user']),
  mount: z.string().max(512),
  /** A `memory` root is read-only on the Computer, and takes writes only from a token with that scope. */
  access: z.enum(['read-write', 'read-only', 'memory']).default('read-write'),
});
export type LayoutEntry = z.infer<typeof layoutEntry>;

const BUILT_IN: LayoutEntry[] = [
  { kind: 'bot-files', scope: 'bot', mount: TENANT_DIRECTORY, access: 'read-write' },
  { kind: 'user-files', scope: 'user', mount: 'shared', access: 'read-write' },
  { kind: 'bot-instructions', scope: 'bot', mount: 'agent-data/agents/{bot}/skills', access: 'read-write' },
  { kind: 'user-instructions', scope: 'user', mount: 'agent-data/workflows', access: 'read-only' },
  { kind: 'bot-memory', scope: 'bot', mount: 'agent-data/agents/{bot}/memory', access: 'memory' },
  { kind: 'user-memory', scope: 'user', mount: 'agent-data/user-memory', access: 'memory' },
  { kind: 'project-memory', scope: 'user', mount: 'agent-data/projects/{project}/memory', access: 'memory' },
  { kind: 'package-declared', scope: 'user', mount: 'agent-data/packages/{package}/{root}', access: 'read-write' },
];

/** Where applications save by default. An operator may mount something else at or below any of them. */
export const HOME_FOLDERS: LayoutEntry[] = [
  { kind: 'user-desktop', scope: 'user', mount: 'Desktop', access: 'read-write' },
  { kind: 'user-documents', scope: 'user', mount: 'Documents', access: 'read-write' },
  { kind: 'user-downloads', scope: 'user', mount: 'Downloads', access: 'read-write' },
];

const coversTheSame = (a: LayoutEntry, b: LayoutEntry) => a.kind === b.kind && a.rootId === b.rootId;

/** An operator's entry replaces the built-in entry with the same `kind` and `rootId`, and a home folder in its way. */
export function withBuiltIn(entries: LayoutEntry[]): LayoutEntry[] {
  const folders = HOME_FOLDERS.filter(({ mount }) => !entries.some((entry) => mayOverlap(entry.mount, mount)));
  const kept = [...BUILT_IN, ...folders].filter((builtIn) => !entries.some((entry) => coversTheSame(entry, builtIn)));
  return [...kept, ...entries];
}

/** Whether two mount patterns could expand to the same path, or to one path inside the other. */
function mayOverlap(a: string, b: string): boolean {
  const [first, second] = [a.split('/'), b.split('/')];
  return first.every((segment, index) => {
    const other = second[index] ?? segment;
    return segment === other || segment.includes('{') || other.includes('{');
  });
}

function problemOf(entry: LayoutEntry, others: LayoutEntry[]): [keyof LayoutEntry, string] | undefined {
  const { kind, scope, mount } = entry;
  if (kind === 'bot-files') return ['kind', "bot-files is the tenant's directory, and cannot be changed"];
  if (others.some((other) => coversTheSame(other, entry))) return ['kind', 'another entry covers the same roots'];
  const abnormal = pathProblem(mount);
  if (abnormal) return ['mount', `${abnormal}; write a normalised path below the home directory`];
  if (/[{}]/.test(mount.replace(PLACEHOLDER, '')))
    return ['mount', 'the placeholders are {bot}, {project}, {package} and {root}'];
  if (mount.includes('{bot}') !== (scope === 'bot'))
    return ['mount', `must ${scope === 'bot' ? '' : 'not '}have {bot}, since the scope is ${scope}`];
  if (mayOverlap(mount, OWN_DIRECTORY)) return ['mount', `must begin with a fixed name other than ${OWN_DIRECTORY}`];
  // Entries of one kind may overlap, since an entry for a single `rootId` may keep its kind's mount.
  const overlapped = others.find((other) => other.kind !== kind && mayOverlap(other.mount, mount));
  return overlapped && ['mount', `overlaps ${overlapped.mount}, where ${overlapped.kind} is mounted`];
}

export const layoutEntries = z.array(layoutEntry).superRefine((entries, context) => {
  const all = withBuiltIn(entries);
  for (const [index, entry] of entries.entries()) {
    const [field, message] = problemOf(entry, all.slice(0, all.indexOf(entry))) ?? [];
    if (field) context.addIssue({ code: 'custom', path: [index, field], message });
  }
});
