import { execFile } from 'node:child_process';
import { chmodSync, lutimesSync, mkdirSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { ByteReader } from '../../base/byte-reader.js';
import { SECOND_MS } from '../../base/units.js';
import { onDisk } from '../../wire/names.js';
import { TOPS } from '../../wire/trees.js';
import { statOf, takeTurns } from '../files/inspect.js';
import { emitInPieces, readFiles } from '../files/read.js';
import { stage } from '../files/staging.js';
import type { Handlers } from '../server.js';
import { isLocked, opening, relockLeftovers } from './access.js';
import { makeGrafts, planGrafts } from './grafts.js';
import { Scanner, type Tools } from './scanner.js';

const run = promisify(execFile);

export function treeHandlers(tools: Tools): Pick<Handlers, Extract<keyof Handlers, `tree.${string}`>> {
  relockLeftovers();
  const scanner = new Scanner(tools);
  /** Writing into a directory changes its time, so the times are set at the end. */
  const directoryTimes = new Map<string, number | undefined>();
  return {
    'tree.scan': (params, { signal }) => scanner.scan(params, signal),
    'tree.finish': (params) => scanner.finish(params).then(() => ({})),
    async 'tree.list'({ paths }, { emit }) {
      await emitInPieces(Buffer.concat(paths.map((path) => scanner.listingOf(path))), emit);
      return {};
    },
    async 'tree.read'({ files }, { emit }) {
      const sources = files.map((file) => ({ ...file, path: scanner.copies.sourceOf(file.path) }));
      if (!sources.some(({ path }) => isLocked(path))) await readFiles('/', sources, emit);
      else for (const file of sources) await opening(file.path, () => readFiles('/', [file], emit));
      return {};
    },
    async 'tree.cut'({ file }, { emit, signal }) {
      await emitInPieces(await scanner.cutOf(file, signal), emit);
      return {};
    },
    async 'tree.write'({ entries }, { upload }) {
      const reader = new ByteReader(upload);
      for (const { path, modifiedAtMs, ...content } of entries) {
        const old = statOf(path);
        const isDirectory = content.type === 'directory';
        if (isDirectory) directoryTimes.set(path, modifiedAtMs);
        if (isDirectory && old?.isDirectory()) continue;
        if (old) rmSync(onDisk(path), { recursive: true });
        if (isDirectory) mkdirSync(onDisk(path), { recursive: true });
        else await stage(path, content, reader).then(() => setTime(path, modifiedAtMs));
        await takeTurns();
      }
      return {};
    },
    async 'tree.seal'({ directories }) {
      for (const [path, modifiedAtMs] of directoryTimes) setTime(path, modifiedAtMs);
      directoryTimes.clear();
      // A volume is flushed through its top, whose mode may not allow that. So the tops get their modes afterwards.
      const tops = Object.values(TOPS);
      for (const { path, mode } of directories) if (!tops.includes(path)) chmodSync(onDisk(path), mode);
      await run('/bin/sync', ['--file-system', ...tops]);
      for (const { path, mode } of directories) if (tops.includes(path)) chmodSync(path, mode);
      return {};
    },
    'tree.plan': ({ grafts }) => planGrafts(grafts).then(() => ({})),
    'tree.graft': async ({ unreadyMounts }, { signal }) => ({ isDone: await makeGrafts(unreadyMounts, signal) }),
  };
}

/**
 * Node cuts a time down to whole microseconds, so half of one is added against rounding errors. It is passed as a
 * string, since Node takes a negative number for the present.
 */
function setTime(path: string, modifiedAtMs: number | undefined): void {
  if (modifiedAtMs === undefined) return;
  const seconds = String((modifiedAtMs + Math.sign(modifiedAtMs) * 0.0005) / SECOND_MS);
  lutimesSync(onDisk(path), seconds, seconds);
}
