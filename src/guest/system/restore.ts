/** Brings what a User has installed to a new container. Whatever was kept, the result is a system that works. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import { MiB, SECOND_MS } from '../../base/units.js';
import { messageOf } from '../../protocol/errors.js';
import { SETUP_MS_MAX } from '../../protocol/limits.js';
import { DATABASE, packagesIn } from './dpkg.js';
import { entryAt, namesIn, textOf } from './files.js';
import { Layer, type Surroundings } from './layer.js';
import { ARCHIVES, LAYERS, SCRIPTS, SET_ASIDE } from './places.js';
import { Changes, putBackAll, putBackData, putBackOwn } from './put-back.js';

const CHECK_MS_MAX = 30 * SECOND_MS;
const WHY_CHARACTERS_MAX = 1000;

/** A layer is deleted under this name, so that half of one is never taken for a layer. */
const DISCARDED = `${LAYERS}/.discarded`;

const run = promisify(execFile);

/** The scripts must not find what a User has put in `/usr/local`. */
const environment = () => ({ ...process.env, PATH: '/usr/sbin:/usr/bin' });

/** Resolves to the layer in which further changes are to be kept. Must run before anything has changed the system. */
export async function restore(surroundings: Surroundings): Promise<Layer> {
  const image = createHash('sha256').update(textOf(`${DATABASE}/status`) + textOf('/etc/passwd'));
  const layer = new Layer(`${LAYERS}/${image.digest('hex').slice(0, 16)}`, surroundings);
  const kept = namesIn(LAYERS).flatMap((name) => (name.includes('.') ? [] : `${LAYERS}/${name}`));
  // There are two if a move to this image was interrupted. Then only the older one is whole.
  const source = kept.find((directory) => directory !== layer.directory) ?? kept[0];
  if (source === undefined) return layer;

  const isSameImage = source === layer.directory;
  let paths: string[] = [];
  const failure = await applyIfSound(async (changes) => {
    if (isSameImage) paths = await putBackAll(source, changes);
    else await putBackOwn(source, changes);
  });
  if (isSameImage && !failure) {
    for (const path of paths) layer.noteRestored(path);
    return layer;
  }
  rmSync(DISCARDED, { recursive: true, force: true });
  const archives = archivesOf(source);
  if (failure) {
    await putBackData(source, new Changes());
    setAside([source], `The changes to the system directories made them unusable (${failure})`);
  }
  await reinstall(archives, kept);
  rmSync(layer.directory, { recursive: true, force: true });
  await layer.capture({ isAfterSudo: true });
  if (!failure) renameSync(source, DISCARDED);
  rmSync(DISCARDED, { recursive: true, force: true });
  return layer;
}

/** Resolves to what went wrong, if the work was undone. */
async function applyIfSound(work: (changes: Changes) => Promise<void>): Promise<string | undefined> {
  const changes = new Changes();
  const failure = await work(changes).then(findDamage, messageOf);
  if (failure) changes.undo();
  changes.keep();
  return failure;
}

/** A check may fail only because the host is overloaded, so the damage must show again. */
async function findDamage(): Promise<string | undefined> {
  const check = () =>
    run(`${SCRIPTS}/check`, { env: environment(), timeout: CHECK_MS_MAX }).then(
      () => undefined,
      (error: Error & { stderr?: string }) => error.stderr?.trim() || error.message,
    );
  return (await check()) && check();
}

/** If the layer's own list of packages is damaged, every archive counts. */
function archivesOf(layer: string): string[] {
  const packages = packagesIn(layer);
  const wanted = new Set(packages.flatMap(({ archive, hasFiles }) => (hasFiles ? archive : [])));
  return namesIn(ARCHIVES)
    .filter((name) => name.endsWith('.deb') && (packages.length === 0 || wanted.has(name)))
    .map((name) => `${ARCHIVES}/${name}`);
}

async function reinstall(archives: string[], layers: string[]): Promise<void> {
  if (archives.length === 0) return;
  const options = { env: environment(), timeout: SETUP_MS_MAX, maxBuffer: 64 * MiB };
  const { stdout, stderr } = await run('/usr/bin/sudo', [`${SCRIPTS}/reinstall`, ...archives], options).catch(
    (error: unknown) => ({ stdout: archives.join('\n'), stderr: messageOf(error) }),
  );
  const damage = await findDamage();
  if (damage) {
    setAside([...archives, ...layers], `The installed packages made the system unusable (${damage})`);
    // What dpkg has done cannot be undone. The next call starts another container, which finds nothing to put back.
    process.exit(1);
  }
  const failed = archives.filter((archive) => stdout.split('\n').includes(archive));
  const names = failed.map((archive) => archive.slice(ARCHIVES.length + 1).split('_')[0]).join(', ');
  if (failed.length > 0)
    setAside(failed, `${names} could not be installed on this image (${stderr.trim().slice(-500)})`);
}

function setAside(paths: string[], why: string): void {
  const directory = `${SET_ASIDE}/${new Date().toISOString()}`;
  mkdirSync(directory, { recursive: true });
  writeFileSync(`${SET_ASIDE}/why`, `${why.slice(0, WHY_CHARACTERS_MAX)}. The files are in ${directory}.`);
  for (const path of paths.filter(entryAt)) renameSync(path, `${directory}/${basename(path)}`);
}
