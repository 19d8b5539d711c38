import { randomUUID } from 'node:crypto';
import { linkSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join, parse } from 'node:path';
import { Condition, onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { codeOf } from '../../protocol/errors.js';
import { DOWNLOADS_LISTED_MAX } from '../../protocol/limits.js';
import type { Download } from '../../protocol/methods/browser.js';
import { stagingPath } from '../files/staging.js';
import type { Pipe } from './pipe.js';
import { clipped } from './tabs.js';

const FOLDER = 'downloads';

/** `list` waits for a download younger than this, so that a small download is reported as completed. */
const YOUNG_MS = SECOND_MS;

/** Leaves room for a suffix such as ` (2)` within the 255 bytes that a file name may have. */
const STEM_BYTES_MAX = 200;
const EXTENSION_BYTES_MAX = 32;

type Progress = { guid: string; state: 'inProgress' | 'completed' | 'canceled'; receivedBytes: number };

/** A browser's downloads. Each is written outside the roots, and moved into the Bot's directory once complete. */
export class Downloads {
  readonly #pipe: Pipe;
  readonly #directory: string;
  readonly #staging = stagingPath();
  readonly #downloads = new Map<string, Download & { beganAt: number }>();
  readonly #changed = new Condition();

  constructor(pipe: Pipe, tenantDirectory: string) {
    this.#pipe = pipe;
    this.#directory = join(tenantDirectory, FOLDER);
    pipe.on<{ guid: string; url: string; suggestedFilename: string }>('Browser.downloadWillBegin', (event) => {
      const name = fileNameFor(event.suggestedFilename);
      this.#downloads.set(event.guid, {
        id: event.guid,
        url: clipped(event.url),
        state: 'running',
        name,
        receivedBytes: 0,
        beganAt: performance.now(),
      });
      const ended = [...this.#downloads].filter(([, { state }]) => state !== 'running');
      for (const [guid] of ended.slice(0, -DOWNLOADS_LISTED_MAX)) this.#downloads.delete(guid);
    });
    pipe.on<Progress>('Browser.downloadProgress', (event) => this.#advance(event));
    onAbort(pipe.closed, () => rmSync(this.#staging, { recursive: true, force: true, maxRetries: 3 }));
  }

  async start(): Promise<void> {
    mkdirSync(this.#staging, { recursive: true });
    await this.#pipe.send('Browser.setDownloadBehavior', {
      behavior: 'allowAndName',
      downloadPath: this.#staging,
      eventsEnabled: true,
    });
  }

  /** Puts a complete file among the downloads. */
  add(staged: string, url: string, suggestedName: string): void {
    const name = fileNameFor(suggestedName);
    const [path, { size }] = [this.#place(staged, name), statSync(staged)];
    const id = randomUUID();
    this.#downloads.set(id, { id, url: clipped(url), state: 'completed', name, path, receivedBytes: size, beganAt: 0 });
  }

  async list(): Promise<Download[]> {
    const latest = () => [...this.#downloads.values()].slice(-DOWNLOADS_LISTED_MAX);
    const young = latest().filter(({ beganAt }) => performance.now() - beganAt < YOUNG_MS);
    await within(
      YOUNG_MS,
      this.#changed.until(() => young.every(({ state }) => state !== 'running')),
      () => {},
    );
    return latest().map(({ beganAt: _, ...download }) => download);
  }

  #advance({ guid, state, receivedBytes }: Progress): void {
    const download = this.#downloads.get(guid);
    if (download?.state !== 'running') return;
    download.receivedBytes = receivedBytes;
    if (state === 'inProgress') return;
    const staged = join(this.#staging, guid);
    download.state = 'failed';
    try {
      if (state === 'completed') Object.assign(download, { path: this.#place(staged, download.name), state });
    } catch (error) {
      download.detail = `It could not be put in ${FOLDER}/ (${codeOf(error)}).`;
    } finally {
      this.#changed.notify();
      rmSync(staged, { force: true });
    }
  }

  /** Never overwrites a file. If `a.pdf` exists, the download becomes `a (1).pdf`. */
  #place(staged: string, fileName: string): string {
    const { name, ext } = parse(fileName);
    mkdirSync(this.#directory, { recursive: true });
    for (let copy = 0; ; copy++) {
      const path = join(this.#directory, copy === 0 ? fileName : `${name} (${copy})${ext}`);
      try {
        linkSync(staged, path);
        return path;
      } catch (error) {
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
  }
}

/** Turns a site's suggestion into a single path component that the Workspace's methods accept. */
function fileNameFor(suggested: string): string {
  const { name, ext } = parse(
    suggested
      .toWellFormed()
      .replace(/[/\\\p{Cc}]/gu, '_')
      .replace(/^[\s.]+|\s+$/g, '') || 'download',
  );
  const cut = (text: string, bytes: number) =>
    text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
  return (cut(name, STEM_BYTES_MAX) + cut(ext, EXTENSION_BYTES_MAX)).trimEnd();
}
