// What must hold once a run has ended, judged from the bare store by a reader that took no part in it.
import assert from 'node:assert/strict';
import { placesIn } from '../../../src/content/blob.js';
import { Reach } from '../../../src/content/reach.js';
import { Layout } from '../../../src/workspace/layout.js';
import { orderOf } from '../../../src/workspace/stored/facts.js';
import { UserStore } from '../../../src/workspace/stored/user-store.js';
import { verify } from '../../../src/workspace/stored/verify.js';
import { storeOver } from './bucket.js';
import { KEY, ROOTS, USER } from './machine.js';

const storeOf = ({ objects }) => storeOver(objects, async (effect) => effect());

const readerOf = (world) => new UserStore({ store: storeOf(world), key: KEY, layout: new Layout(), userId: USER });

export async function catalogueOf(world, { key }) {
  const journal = readerOf(world).journal(key);
  await journal.refresh();
  return journal.catalogue;
}

export async function checkBytes(world) {
  const { damage } = await verify({
    store: storeOf(world),
    key: KEY,
    signal: new AbortController().signal,
    async onProgress() {},
  });
  assert.deepEqual(damage, []);
}

export async function checkConverged(world, { directory }) {
  const catalogue = await catalogueOf(world, ROOTS[0]);
  const plain = ({ chunks: _, ...content }) => content;
  const stored = [...catalogue.current].flatMap(([path, { content }]) => (content ? [[path, plain(content)]] : []));
  assert.deepEqual(new Map([...directory.files].map(([path, { content }]) => [path, content])), new Map(stored));
}

export async function checkNothingIsLost(world) {
  for (const address of ROOTS) {
    const catalogue = await catalogueOf(world, address);
    const chainOf = (path) => (catalogue.histories.get(path) ?? []).filter(({ conflict }) => !conflict);
    const mayHaveExpired = (path, order = -1) =>
      chainOf(path).filter(({ generationId }) => orderOf(generationId) > order).length > world.retention.versionsMax;
    const inRoot = ({ root }) => root.kind === address.root.kind;

    for (const { path, generationId, conflict, hash } of [...world.acknowledged, ...world.answered].filter(inRoot)) {
      const kept = catalogue.versions.get(generationId);
      assert(kept || (!conflict && mayHaveExpired(path, orderOf(generationId))), `${generationId} of ${path} is lost`);
      if (kept && hash) assert.equal(kept.content.hash, hash);
    }
    for (const { path, generationId, expectedGenerationId } of world.answered.filter(inRoot)) {
      const before = chainOf(path)[chainOf(path).findIndex((version) => version.generationId === generationId) - 1];
      if (before && expectedGenerationId !== undefined)
        assert.equal(
          before.content ? before.generationId : null,
          expectedGenerationId,
          `a condition on ${path} was ignored`,
        );
    }
    if (address !== ROOTS[0]) continue;

    for (const { path, hash } of world.machines.flatMap(({ directory }) => directory.overwritten)) {
      const isKept = catalogue.histories.get(path)?.some(({ content }) => content?.hash === hash);
      assert(isKept || mayHaveExpired(path), `a sync overwrote ${path}, which was never stored`);
    }
    for (const path of catalogue.histories.keys()) {
      for (const [index, { origin }] of chainOf(path).entries()) {
        const before = chainOf(path)[index - 1]?.content;
        if (!origin || before?.type !== 'file') continue;
        const wasSeen = world.machines.some(({ directory }) => directory.everHeld.has(`${path} ${before.hash}`));
        assert(wasSeen, `a push replaced a version of ${path} that no Computer ever had`);
      }
    }
    world.seen.conflicts += catalogue.openConflicts.size;
  }
}

export async function checkNoGarbage(world) {
  const catalogues = await Promise.all(ROOTS.map((address) => catalogueOf(world, address)));
  const { content, checkpoints } = readerOf(world);
  await Promise.all([content.index.refresh(), checkpoints.refresh()]);
  const needed = new Reach(content.reader);
  await needed.add([...catalogues, checkpoints.catalogue].flatMap((catalogue) => [...catalogue.references()]));
  const stored = [...content.index.blobs.values()].flatMap(placesIn).map(({ hash }) => hash);
  assert.deepEqual(stored.sort(), [...needed.chunks].sort());
  assert.equal([...world.objects.keys()].filter((key) => key.includes('/blobs/')).length, content.index.blobs.size);
}
