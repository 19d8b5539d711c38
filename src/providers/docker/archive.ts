import { buffer } from 'node:stream/consumers';
import { pack } from 'tar-stream';

export interface ArchiveEntry {
  name: string;
  mode: number;
  uid?: number;
  gid?: number;
  body?: Buffer;
}

/** A tar archive, as the engine takes files. An entry without a body is a directory. */
export function archive(entries: ArchiveEntry[]): Promise<Buffer> {
  const tar = pack();
  for (const { body, ...header } of entries) {
    if (body) tar.entry(header, body);
    else tar.entry({ ...header, type: 'directory' });
  }
  tar.finalize();
  return buffer(tar);
}
