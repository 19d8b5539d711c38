import { botKeyOf } from '../computers/ids.js';
import { TENANT_DIRECTORY } from '../computers/tenants.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Root } from '../protocol/methods/workspace.js';

/** The kinds of durable root, and where each is mounted under the home directory. */
const LAYOUT = [{ kind: 'bot-files', mount: TENANT_DIRECTORY, writable: true }];

/** One durable root of one User. */
export interface RootAddress {
  /** As a caller would name it. */
  root: Root;
  /** Its name in the store. */
  key: string;
  mount: string;
  /** Whether edits made on the Computer are stored, rather than undone. */
  writable: boolean;
}

export function addressOf({ kind, botId }: Root): RootAddress {
  const entry = LAYOUT.find((candidate) => candidate.kind === kind);
  if (!entry) {
    throw new ComputerError('capability-unavailable', `There is no root of the kind ${JSON.stringify(kind)}.`, {
      hint: `Use one of: ${LAYOUT.map((known) => known.kind).join(', ')}.`,
    });
  }
  if (botId === undefined) throw invalidField('root.botId', `is required for ${kind}`);
  const botKey = botKeyOf(botId);
  return {
    root: { kind, botId },
    key: `${kind}.${botKey}`,
    mount: entry.mount.replace('{bot}', botKey),
    writable: entry.writable,
  };
}

export function tenantRoot(botId: string): RootAddress {
  return addressOf({ kind: 'bot-files', botId });
}

/** Why a caller's path inside a root is refused, if it is. A path is never tidied. */
export function pathProblem(path: string): string | undefined {
  if (path === '') return 'is empty';
  if (path.startsWith('/')) return 'is absolute';
  if (path !== path.trim()) return 'has white space at an end';
  if (/[\\\p{Cc}]/u.test(path)) return 'has a backslash or a control character';
  if (path.split('/').some((segment) => ['', '.', '..'].includes(segment))) return 'has an empty, "." or ".." segment';
  return undefined;
}
