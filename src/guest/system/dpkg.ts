/** Reads dpkg's database: the system's, or with `root` a layer's. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { takeTurns } from '../files/inspect.js';
import { entryAt, namesIn, textOf } from './files.js';

export const DATABASE = '/var/lib/dpkg';
export const INFO = `${DATABASE}/info`;

export interface Package {
  name: string;
  version: string;
  /** The name under which the image's `dpkg-deb` keeps its archive. */
  archive: string;
  /** False if it has been removed, and only its configuration is left. */
  hasFiles: boolean;
}

export function packagesIn(root = ''): Package[] {
  return textOf(`${root}${DATABASE}/status`)
    .split('\n\n')
    .filter((stanza) => stanza.startsWith('Package: '))
    .map((stanza) => {
      const [name = '', version = '', architecture, status = ''] = ['Package', 'Version', 'Architecture', 'Status'].map(
        (field) => new RegExp(`^${field}: (.*)$`, 'm').exec(stanza)?.[1],
      );
      const hasFiles = !/ (config-files|not-installed)$/.test(status);
      return { name, version, archive: `${name}_${version.replace(':', '%3a')}_${architecture}.deb`, hasFiles };
    });
}

/** The paths of the files that list what each package owns. */
export function listsIn(root = ''): string[] {
  return namesIn(root + INFO).flatMap((name) => (name.endsWith('.list') ? `${INFO}/${name}` : []));
}

/** `/bin` and its like are links into `/usr`, but a list may name either. */
export function pathsIn(list: string, root = ''): string[] {
  return textOf(root + list)
    .replace(/^\/(?=(s?bin|lib\w*)\/)/gm, '/usr/')
    .split('\n');
}

/** Those of the packages' files whose content is not what dpkg has installed. */
export async function editedAmong(paths: Set<string>): Promise<Set<string>> {
  const edited = new Set(paths);
  const tables = paths.size > 0 ? namesIn(INFO).filter((name) => name.endsWith('.md5sums')) : [];
  for (const table of tables) {
    for (const [, sum, relative] of textOf(`${INFO}/${table}`).matchAll(/^(\w+) {2}(?:usr\/)?(.+)$/gm)) {
      const path = `/usr/${relative}`;
      if (edited.has(path) && (await md5Of(path).catch(() => undefined)) === sum) edited.delete(path);
    }
    await takeTurns();
  }
  return edited;
}

async function md5Of(path: string): Promise<string> {
  const hash = createHash('md5');
  for await (const piece of createReadStream(path)) hash.update(piece);
  return hash.digest('hex');
}

/** For a file in `INFO`, such as `libc6:amd64.list`. */
export function packageOf(path: string): string {
  return path.slice(INFO.length + 1).replace(/(:.*|\.[^.]+)$/, '');
}

/** Whether the system has lost what no working one lacks. */
export function isWrecked(): boolean {
  const isMissing = (path: string) => !entryAt(path)?.size;
  return (
    !/^box:/m.test(textOf('/etc/passwd')) ||
    [`${DATABASE}/status`, `${INFO}/dpkg.list`, '/usr/bin/dpkg'].some(isMissing)
  );
}
