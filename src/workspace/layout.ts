import { botKeyOf, digest, slugOf } from '../computers/ids.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Root } from '../protocol/roots.js';
import { HOME_FOLDERS, type LayoutEntry, PLACEHOLDER, withBuiltIn } from './layout-entries.js';

const SEGMENT_CHARACTERS_MAX = 64;

const FIELDS = { bot: 'botId', project: 'projectId', package: 'packageId', root: 'rootId' } as const;
type Placeholder = keyof typeof FIELDS;

/** One durable root of one User. */
export interface RootAddress {
  /** The root as a caller would name it, without ids that its kind does not use. */
  root: Root;
  /** The root's name in the store, which does not depend on the mount. */
  key: string;
  mount: string;
  access: LayoutEntry['access'];
}

export class Layout {
  readonly #entries: LayoutEntry[];

  constructor(operatorEntries: LayoutEntry[] = []) {
    this.#entries = withBuiltIn(operatorEntries);
  }

  /** The mounts of the home folders that the operator has not replaced. */
  get homeFolders(): string[] {
    return HOME_FOLDERS.filter((entry) => this.#entries.includes(entry)).map(({ mount }) => mount);
  }

  /** `botId` is the calling Bot. It owns a Bot-scoped root unless `given.botId` names another Bot. */
  addressOf(given: Root, botId?: string): RootAddress {
    const { kind, mount, access, rootId } = this.#entryFor(given);
    const named = { ...given, botId: given.botId ?? botId };
    const root: Root = { kind };
    for (const [placeholder, field] of Object.entries(FIELDS)) {
      const isNeeded = mount.includes(`{${placeholder}}`) || (field === 'rootId' && rootId !== undefined);
      if (isNeeded && named[field] === undefined) throw invalidField(`root.${field}`, `is required for ${kind}`);
      if (isNeeded) root[field] = named[field];
      else if (field !== 'botId' && named[field] !== undefined)
        throw invalidField(`root.${field}`, `does not go with ${kind}`);
    }
    const segmentOf = (_: string, placeholder: Placeholder) => {
      const id = root[FIELDS[placeholder]] ?? '';
      return placeholder === 'bot' ? botKeyOf(id) : slugOf(id, SEGMENT_CHARACTERS_MAX) || 'unnamed';
    };
    return { root, key: keyOf(root), mount: mount.replace(PLACEHOLDER, segmentOf), access };
  }

  /** The address of a root that was found in the store. Undefined if the layout no longer has such a root. */
  find(root: Root): RootAddress | undefined {
    try {
      const address = this.addressOf(root);
      return address.key === keyOf(root) ? address : undefined;
    } catch {
      return undefined;
    }
  }

  /** The roots that exist on the Computer even while empty: the User's, and with `botId` that Bot's too. */
  standing(botId?: string): RootAddress[] {
    return this.#entries.flatMap(({ kind, rootId, scope }) => {
      const address = this.find({ kind, rootId, botId: scope === 'bot' ? botId : undefined });
      return address ? [address] : [];
    });
  }

  /** The roots on a Computer that has these tenants and stored roots. */
  mounted(botIds: string[], stored: RootAddress[]): RootAddress[] {
    const standing = [undefined, ...botIds].flatMap((id) => this.standing(id));
    return [...new Map([...standing, ...stored].map((address) => [address.mount, address])).values()];
  }

  #entryFor({ kind, rootId }: Root): LayoutEntry {
    const ofKind = this.#entries.filter((entry) => entry.kind === kind);
    const entry = ofKind.find((one) => one.rootId === rootId) ?? ofKind.find((one) => one.rootId === undefined);
    if (entry) return entry;
    const known = ofKind.length > 0 ? ofKind.map((one) => one.rootId) : this.#entries.map((one) => one.kind);
    const missing = ofKind.length > 0 ? `${kind} root with this rootId` : `root of the kind ${JSON.stringify(kind)}`;
    throw new ComputerError('capability-unavailable', `The layout has no ${missing}.`, {
      hint: `Use one of: ${[...new Set(known)].join(', ')}.`.slice(0, 1024),
    });
  }
}

function keyOf({ kind, botId, projectId, packageId, rootId }: Root): string {
  const ids = [projectId, packageId, rootId];
  return [kind, botId && botKeyOf(botId), ids.some(Boolean) && digest(JSON.stringify(ids), 32)]
    .filter(Boolean)
    .join('.');
}

export function shareMount(a: RootAddress, b: RootAddress): boolean {
  return a.key !== b.key && (`${a.mount}/`.startsWith(`${b.mount}/`) || `${b.mount}/`.startsWith(`${a.mount}/`));
}
