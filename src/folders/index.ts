/** `computerd/folders`: copying a folder or a file between this machine and a User's. For Node. */
import type { Client, Params, TenantHandle } from '../client/index.js';
import { download, type LiveTransfer, upload } from './live.js';
import { sizeOf } from './local.js';
import { get, put, type Transfer } from './stored.js';

/** With `root`, a path in that durable root, and nothing is woken. Without, a path on the live Computer. */
export interface Place extends Partial<LiveTransfer['where']> {
  path: string;
  root?: Params<'workspace.stat'>['root'];
}

export interface Copied {
  /** Files and links. */
  files: number;
  bytes: number;
}

/** A client needs the ids in `place`. A handle fills them in, and the daemon checks both. */
function transferOf(caller: Client | TenantHandle, { path: _, ...where }: Place) {
  return { client: caller, where } as Transfer & LiveTransfer;
}

function totalOf(entries: { type: string; size: number }[]): Copied {
  const files = entries.filter(({ type }) => type !== 'directory');
  return { files: files.length, bytes: sizeOf(files.filter(({ type }) => type === 'file')) };
}

/** Modes, links and empty directories are kept. Files that are only at `place` stay there. */
export async function uploadFolder(caller: Client | TenantHandle, local: string, place: Place): Promise<Copied> {
  const [transfer, { path, root }] = [transferOf(caller, place), place];
  return totalOf(await (root ? put(transfer, local, { path }) : upload(transfer, local, path)));
}

/** `local` must not exist, and appears only once it is complete. */
export async function downloadFolder(caller: Client | TenantHandle, place: Place, local: string): Promise<Copied> {
  const [transfer, { path, root }] = [transferOf(caller, place), place];
  return totalOf(root ? (await get(transfer, { path }, local)).entries : await download(transfer, path, local));
}
