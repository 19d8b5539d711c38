// A root's directory in memory, as a shell and as the daemon see it.
import { ComputerError } from '../../../src/protocol/errors.js';
import { chunkOf, encodeChunks } from '../../../src/wire/chunks.js';
import { cutBytes } from '../../../src/wire/cutting.js';
import { ancestorsOf, hashOf, isWithin, parentOf, sameContent } from '../../../src/wire/files.js';
import { GROUPS, statesIn } from './groups.js';

const NOTHING = Buffer.alloc(0);

export class Directory {
  marker = null;
  files = new Map();
  /** Each path and hash that it has ever held. */
  everHeld = new Set();
  /** The files that a sync has replaced or removed. */
  overwritten = [];
  /** Each state that a group has had in it. */
  groupStates = new Set(statesIn(this));
  #copies = new Map();
  #clock = 0;
  #identity = 0;

  noteStates() {
    for (const state of statesIn(this)) this.groupStates.add(state);
  }

  below(top) {
    return [...this.files.keys()].filter((path) => isWithin(path, new Set([top])));
  }

  remove(top) {
    for (const path of this.below(top)) this.files.delete(path);
  }

  /** Clears the way, as `rm -rf` and `mkdir -p` would. Without bytes it makes a directory. */
  put(path, bytes, mode = bytes ? 0o644 : 0o755) {
    for (const above of ancestorsOf(path)) if (!this.#isDirectory(above)) this.#set(above, 'directory', NOTHING, 0o755);
    if (bytes) this.remove(path);
    this.#set(path, bytes ? 'file' : 'directory', bytes ?? NOTHING, mode);
  }

  move(from, to) {
    if (!this.files.has(from) || `${to}/`.startsWith(`${from}/`) || from.startsWith(`${to}/`)) return;
    const moved = this.below(from)
      .sort()
      .map((path) => [to + path.slice(from.length), this.files.get(path)]);
    this.remove(from);
    this.remove(to);
    for (const [path, { content, bytes }] of moved)
      this.put(path, content.type === 'file' ? bytes : undefined, content.mode);
  }

  swapForEmpty() {
    this.files = new Map();
    this.marker = null;
    this.#identity++;
  }

  /** The daemon's LiveRoot. */
  through(request) {
    let opened;
    const call = (effect) => {
      const identity = opened;
      return request(() => {
        if (identity !== this.#identity) throw new ComputerError('conflict', 'The root was replaced.');
        return effect();
      });
    };
    const entries = (paths) => paths.flatMap((path) => (this.files.has(path) ? { path, ...this.files.get(path) } : []));
    const bytesOf = (path) => this.#copies.get(path) ?? this.files.get(path)?.bytes ?? NOTHING;
    const within = (scopes) => [...new Set(scopes.flatMap((scope) => [...ancestorsOf(scope), ...this.below(scope)]))];
    const listed = (path) => {
      const found = entries([...this.files.keys()].filter((one) => parentOf(one) === path));
      return { path, entries: found, obstacles: [], digest: `${found.map((one) => [one.path, one.stamp])}.` };
    };
    const read = ({ path, offset = 0, size }) => call(() => Buffer.concat([bytesOf(path).subarray(offset)], size));
    return {
      open: async () => {
        const [identity, marker] = await request(() => [this.#identity, this.marker]);
        opened = identity;
        this.#copies.clear();
        return marker;
      },
      mark: (marker) => call(() => Object.assign(this, { marker })),
      scan: (wanted, _, entriesMax = Infinity) =>
        call(() => {
          const scopes = wanted.map((scope) => ancestorsOf(scope).find((above) => !this.#isDirectory(above)) ?? scope);
          const found = entries(within(scopes));
          return found.length > entriesMax ? undefined : { scopes, entries: found, obstacles: [] };
        }),
      outline: () =>
        call(() =>
          ['', ...this.files.keys()]
            .filter((path) => this.#isDirectory(path))
            .sort()
            .map((path) => ({ path, digest: listed(path).digest, entries: listed(path).entries.length })),
        ),
      async *list(directories) {
        for (const path of directories) yield await call(() => listed(path));
      },
      describe: (paths, restless) =>
        call(() => {
          const groupOf = (path) => GROUPS.of(path) ?? (restless.includes(path) ? [path] : undefined);
          const groups = paths.map(groupOf).filter(Boolean);
          return { entries: entries(paths.filter((path) => !groupOf(path))), obstacles: [], groups };
        }),
      // As in the guest, only some files are sure to be copied, and the others may change before they are read.
      capture: (scopes, known, restless) =>
        call(() => {
          const found = entries(within(scopes));
          const isKnown = ({ path, stamp }) => known.some((one) => one.path === path && one.stamp === stamp);
          for (const { path, bytes, stamp } of found)
            if (restless.includes(path) || stamp % 2 === 0) this.#copies.set(path, bytes);
          return { entries: found.filter(isKnown), described: found.filter((one) => !isKnown(one)), obstacles: [] };
        }),
      release: () => call(() => this.#copies.clear()),
      calm: () => call(() => true),
      async *read(files) {
        for (const file of files) yield await read(file);
      },
      async *cut({ path, hash }) {
        const bytes = await call(() => bytesOf(path));
        if (hashOf(bytes) === hash) yield encodeChunks(cutBytes(bytes).map(chunkOf));
      },
      replace: async (replacements, upload) => {
        const chunks = [];
        for await (const chunk of upload) chunks.push(chunk);
        let rest = Buffer.concat(chunks);
        const result = { made: [], obstacles: [] };
        for (const replacement of replacements) {
          const { path, content } = replacement;
          const bytes = rest.subarray(0, content?.size ?? 0);
          rest = rest.subarray(bytes.length);
          const stamp = await call(() => this.#replace(replacement, bytes));
          if (stamp === undefined) result.obstacles.push({ path, reason: 'busy', detail: 'changed' });
          else result.made.push({ path, stamp });
        }
        return result;
      },
    };
  }

  #replace({ path, expected, content }, bytes) {
    const old = this.files.get(path)?.content;
    if (!sameContent(old, expected) || !this.#isDirectory(parentOf(path))) return undefined;
    if (content?.type !== 'directory' && this.below(path).length > 1) return undefined;
    if (content && hashOf(bytes) !== content.hash) throw new Error(`${path} was given the wrong bytes.`);
    if (old?.type === 'file') this.overwritten.push({ path, hash: old.hash });
    if (content) this.#set(path, content.type, bytes, content.mode);
    else this.files.delete(path);
    this.noteStates();
    return this.files.get(path)?.stamp ?? null;
  }

  #isDirectory(path) {
    return path === '' || this.files.get(path)?.content.type === 'directory';
  }

  #set(path, type, bytes, mode) {
    const content = { type, hash: hashOf(bytes), size: bytes.length, mode };
    this.files.set(path, { content, bytes, stamp: String(++this.#clock), modifiedAtMs: this.#clock });
    this.everHeld.add(`${path} ${content.hash}`);
  }
}
