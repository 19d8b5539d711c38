import { INSTALLED_LISTED_MAX, type Installed } from '../../protocol/installed.js';
import { packagesIn } from './dpkg.js';
import { entriesBelow, namesIn, textOf } from './files.js';
import { ARCHIVES, EDITS } from './places.js';

const LIBRARIES = '/usr/local/lib';
const MODULES = `${LIBRARIES}/node_modules`;

type Packages = Installed['packages'];

export function takeInventory(): Installed {
  const packages = [...byApt(), ...byPip(), ...byNpm()].filter(({ name, version }) => (name + version).length <= 256);
  const paths = ['/opt', '/usr/local/bin'].flatMap((top) => namesIn(top).map((name) => `${top}/${name}`));
  const edits = [...entriesBelow(EDITS)].flatMap(([path, stats]) =>
    stats.isDirectory() || path.length > 512 ? [] : path,
  );
  return {
    packages: packages.slice(0, INSTALLED_LISTED_MAX),
    paths: paths.slice(0, INSTALLED_LISTED_MAX),
    ...(edits.length > 0 && { edits: edits.slice(0, INSTALLED_LISTED_MAX) }),
  };
}

function byApt(): Packages {
  const archives = new Set(namesIn(ARCHIVES));
  return (archives.size > 0 ? packagesIn() : [])
    .filter(({ archive, hasFiles }) => hasFiles && archives.has(archive))
    .map(({ name, version }) => ({ manager: 'apt', name, version }));
}

function byPip(): Packages {
  return namesIn(LIBRARIES)
    .flatMap((python) => namesIn(`${LIBRARIES}/${python}/dist-packages`))
    .flatMap((entry) => {
      const [, name, version] = /^([^-]+)-(.+)\.dist-info$/.exec(entry) ?? [];
      return name && version ? { manager: 'pip', name, version } : [];
    });
}

function byNpm(): Packages {
  return namesIn(MODULES)
    .flatMap((name) => (name.startsWith('@') ? namesIn(`${MODULES}/${name}`).map((one) => `${name}/${one}`) : name))
    .flatMap((name) => {
      const [, version] = /"version":\s*"([^"]+)"/.exec(textOf(`${MODULES}/${name}/package.json`)) ?? [];
      return version ? { manager: 'npm', name, version } : [];
    });
}
