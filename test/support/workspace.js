// Things to do with durable files.
import { copyFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

export const root = { kind: 'bot-files' };

/** A daemon that syncs only when it is asked to, so that a summary's counts are the test's own. */
export const UNWATCHED = { sync: { watch: false } };

/** Prints the name, type, mode, link target and hash of everything below the working directory. */
export const LISTING = `(find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f -print0 | sort -z | xargs -0r sha256sum) | cat -v`;

export const NO_COUNTS = { pulled: 0, pushed: 0, restored: 0, removed: 0, adopted: 0, conflicts: 0, failures: 0 };

/** The file surface for one root, on a client: it never opens the Computer. */
export function filesOf(client, where = {}) {
  const call = (verb) => (params, options) =>
    client.workspace[verb]({ userId: client.userId, botId: 'bot', root, ...where, ...params }, options);
  const files = Object.fromEntries(Object.keys(client.workspace).map((verb) => [verb, call(verb)]));
  return {
    ...files,
    /** Resolves to the generation. */
    async put(path, text, more) {
      const result = await files.write({ path, text, ...more });
      expect(result).toMatchObject({ status: 'ok' });
      return result.generation;
    },
    /** The text, or else the status. */
    async text(params) {
      const result = await files.read(typeof params === 'string' ? { path: params } : params);
      return result.status === 'ok' ? Buffer.from(result.bytes).toString() : result.status;
    },
    paths: async (params) => (await files.list({ limit: 10_000, ...params })).entries.map(({ path }) => path),
  };
}

/** For `startHost`: an empty state directory with another host's secret key. */
export function withKeyOf(other) {
  return (host) => {
    mkdirSync(host.stateDir, { mode: 0o700 });
    copyFileSync(join(other.stateDir, 'secret-key'), join(host.stateDir, 'secret-key'));
  };
}

/** The files of a disk store below the given folder of its Users. */
export function storeFiles(host, folder) {
  const top = join(host.stateDir, 'store/users');
  return readdirSync(top, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && `${entry.parentPath}/`.includes(`/${folder}/`))
    .map((entry) => join(entry.parentPath, entry.name));
}
