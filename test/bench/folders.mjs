// Many small files: copying a folder, and giving a run its dependencies.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inParallel } from '../../dist/src/base/async.js';
import { uploadFolder } from '../../dist/src/folders/index.js';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { elapsed, inTurns, rounded } from './timing.mjs';

const [FILES, FILE_BYTES, TURNS] = [2000, 4096, 3];

/** The image's own Node modules and Python library are real dependencies. */
const INSTALL = `cd /workspace; git init -q app; cd app; echo node_modules >.gitignore; git add -A; git commit -qm First
  mkdir node_modules; cp -r /usr/share/nodejs /usr/lib/python3* node_modules; cp -r "$(npm root -g)" node_modules/global || true
  find node_modules -type f | wc -l; du -sm node_modules | cut -f1`;

async function measureUploads(host) {
  const [folder, where] = [join(host.directory, 'folder'), { userId: 'files', root: { kind: 'user-files' } }];
  mkdirSync(folder);
  const names = Array.from({ length: FILES }, (_, index) => `${index}`);
  const oneByOne = (path) =>
    inParallel(names, 4, async (name) => {
      const bytes = readFileSync(join(folder, name));
      assert.equal((await host.client.workspace.write({ ...where, path: `${path}/${name}`, bytes })).status, 'ok');
    });
  const together = async (path) =>
    assert.equal((await uploadFolder(host.client, folder, { ...where, path })).files, FILES);
  const [baselineMs, ownMs] = await inTurns([oneByOne, together], TURNS, (upload) => {
    for (const name of names) writeFileSync(join(folder, name), crypto.getRandomValues(new Uint8Array(FILE_BYTES)));
    return elapsed(() => upload(crypto.randomUUID()));
  });
  return { baselineMs, ownMs, ratio: ownMs / baselineMs };
}

async function measureRuns(host) {
  const bot = await host.open();
  const [files, mebibytes] = (await sh(bot, INSTALL)).split('\n').map(Number);
  const [baselineMs, ownMs] = await inTurns([false, true], TURNS, (ignoredFiles) =>
    elapsed(() => bot.run.start({ mode: 'write', ignoredFiles })),
  );
  return { files, mebibytes, baselineMs, ownMs, ratio: ownMs / baselineMs };
}

export async function measureFolders() {
  const host = await new Host().start({ logLevel: 'info' });
  try {
    return {
      [`Storing ${FILES} files, beside a call for each`]: await measureUploads(host),
      'Starting a run with its dependencies, beside one without': await measureRuns(host),
    };
  } finally {
    await host.dispose();
  }
}

export function printFolders(rows) {
  console.table(Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, rounded(row, 2)])));
}
