import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { ByteReader } from '../../base/byte-reader.js';
import { onDisk } from '../../wire/names.js';
import { TOPS } from '../../wire/trees.js';
import { statOf, takeTurns } from '../files/inspect.js';
import { cutOf, emitInPieces, readFiles } from '../files/read.js';
import { stage } from '../files/staging.js';
import type { Handlers } from '../server.js';
import { Scanner } from './scanner.js';

const run = promisify(execFile);

export function treeHandlers(): Pick<Handlers, Extract<keyof Handlers, `tree.${string}`>> {
  const scanner = new Scanner();
  return {
    'tree.scan': ({ excluded }, { signal }) => scanner.scan(excluded, signal),
    async 'tree.list'({ paths }, { emit }) {
      await emitInPieces(Buffer.concat(paths.map((path) => scanner.listingOf(path))), emit);
      return {};
    },
    async 'tree.read'({ files }, { emit }) {
      await readFiles('/', files, emit);
      return {};
    },
    async 'tree.cut'({ file }, { emit, signal }) {
      await emitInPieces(await cutOf('/', file, signal), emit);
      return {};
    },
    async 'tree.write'({ entries }, { upload }) {
      const reader = new ByteReader(upload);
      for (const { path, modifiedAtMs, ...content } of entries) {
        const old = statOf(path);
        const isDirectory = content.type === 'directory';
        if (isDirectory && old?.isDirectory()) continue;
        if (old) rmSync(onDisk(path), { recursive: true });
        if (isDirectory) mkdirSync(onDisk(path), { recursive: true });
        else await stage(path, content, reader, { writtenAtMs: modifiedAtMs });
        await takeTurns();
      }
      return {};
    },
    async 'tree.seal'({ directories }) {
      for (const { path, mode } of directories) chmodSync(onDisk(path), mode);
      await run('/bin/sync', ['--file-system', ...Object.values(TOPS)]);
      return {};
    },
  };
}
