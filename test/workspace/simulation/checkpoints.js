// Checkpoints, which share their chunks and their collector with the roots.
import assert from 'node:assert/strict';
import { captureTree } from '../../../src/checkpoints/capture.js';
import { CheckpointStore } from '../../../src/checkpoints/checkpoint-store.js';
import { codeOf } from '../../../src/protocol/errors.js';
import { chunkOf, encodeChunks, listOf } from '../../../src/wire/chunks.js';
import { cutBytes } from '../../../src/wire/cutting.js';
import { parentOf } from '../../../src/wire/files.js';
import { encodeListing, TOPS } from '../../../src/wire/trees.js';

/** A guest whose home and workspace both hold what the root's directory holds now. */
function linkTo({ files }) {
  const held = new Map([...files].map(([path, { bytes }]) => [path, bytes]));
  const entryOf = (path, name, type) => {
    if (type === 'directory') {
      const inside = [...files.keys()].filter((one) => parentOf(one) === path).sort();
      held.set(
        path,
        encodeListing(inside.map((one) => entryOf(one, one.split('/').at(-1), files.get(one).content.type))),
      );
    }
    const bytes = held.get(path);
    return { name, type, ...chunkOf(bytes), mode: 0o755, chunks: listOf(cutBytes(bytes).map(chunkOf)).top };
  };
  const top = entryOf('', 'top', 'directory');
  const at = (path) => held.get(path.replace(TOPS.home, '').replace(TOPS.workspace, '').slice(1));
  return {
    scan: { home: top, workspace: top, entries: 0, bytes: 0, skipped: 0 },
    async *stream(name, { paths, files: ranges, file }) {
      if (name === 'tree.list') yield* paths.map(at);
      else if (name === 'tree.cut') yield encodeChunks(cutBytes(at(file.path)).map(chunkOf));
      else yield* ranges.map(({ path, offset = 0, size }) => at(path).subarray(offset, offset + size));
    },
  };
}

async function change(world, { process, user, directory }) {
  const { random, checkpoints, seen } = world;
  process.checkpointStore ??= new CheckpointStore(user, Infinity);
  const known = random.pick([...checkpoints]);
  if (known && random.chance(0.4)) {
    checkpoints.delete(known);
    return process.checkpointStore.delete([{ checkpointId: known }]);
  }
  const [link, checkpointId] = [linkTo(directory), `ck-${random.below(1e9)}`];
  await process.checkpointStore.add(known, async (destination) => ({
    ...(await captureTree(link, destination, link.scan).then(() => link.scan)),
    ...{ checkpointId, computerId: 'computer', reason: 'requested', backendGeneration: 1, storedBytes: 0 },
    createdAt: new Date(0).toISOString(),
  }));
  checkpoints.add(checkpointId);
  seen.checkpoints++;
}

export function makeOrDeleteCheckpoint(world, machine) {
  return change(world, machine).catch((error) => {
    if (!['provider-unavailable', 'conflict'].includes(codeOf(error))) throw error;
  });
}

/** That their bytes are there too is checked by `verify`. */
export async function checkCheckpointsAreKept({ checkpoints, scheduler }, { user }) {
  await scheduler.finish(user.checkpoints.refresh());
  for (const id of checkpoints) assert(user.checkpoints.catalogue.records.has(id), `the checkpoint ${id} is lost`);
}
