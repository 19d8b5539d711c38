/** The current tab as a PDF file: the one that it shows, or else a print of its page. */
import { createWriteStream } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { unescape as unescapeQuery } from 'node:querystring';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { MINUTE_MS, MiB } from '../../base/units.js';
import { pdfText } from '../files/pdf-text.js';
import { stagingPath } from '../files/staging.js';
import type { Downloads } from './downloads.js';
import type { Pipe } from './pipe.js';
import type { Tabs } from './tabs.js';

/** Gives nothing if the address now has something else, as it may after a POST. */
const REFETCH = `fetch(location.href, { cache: 'force-cache' })
  .then((response) => response.blob())
  .then(async (blob) => ((await blob.slice(0, 1024).text()).includes('%PDF-') ? blob : undefined), () => {})`;

type Evaluated = { result: { value?: unknown; objectId?: string } };

export class Pdfs {
  readonly #pipe: Pipe;
  readonly #tabs: Tabs;
  #read?: { sessionId: string; text: string };

  constructor(pipe: Pipe, tabs: Tabs) {
    this.#pipe = pipe;
    this.#tabs = tabs;
    pipe.on('Page.frameNavigated', (_, sessionId) => {
      if (this.#read?.sessionId === sessionId) this.#read = undefined;
    });
  }

  async text(signal: AbortSignal): Promise<string> {
    const { sessionId } = this.#tabs.current;
    if (this.#read?.sessionId !== sessionId)
      this.#read = { sessionId, text: await this.#withFile(signal, (path) => pdfText(path, signal)) };
    return this.#read.text;
  }

  save(downloads: Downloads, guard: () => void, signal: AbortSignal): Promise<void> {
    const { url } = this.#tabs.current;
    return this.#withFile(signal, async (path, name) => {
      guard();
      downloads.add(path, url, `${name.replace(/\.pdf$/i, '') || 'page'}.pdf`);
    });
  }

  async #withFile<T>(signal: AbortSignal, use: (path: string, name: string) => Promise<T>): Promise<T> {
    const { url, sessionId } = this.#tabs.current;
    const send = <Result>(method: string, params: object) =>
      this.#pipe.send<Result>(method, params, { sessionId, timeoutMs: MINUTE_MS });
    const evaluate = async (expression: string) =>
      (await send<Evaluated>('Runtime.evaluate', { expression, awaitPromise: true })).result;
    async function* chunksOf(handle: string) {
      try {
        for (let eof = false; !eof; ) {
          const read = await send<{ data: string; base64Encoded?: boolean; eof: boolean }>('IO.read', {
            handle,
            size: MiB,
          });
          yield Buffer.from(read.data, read.base64Encoded ? 'base64' : 'utf8');
          eof = read.eof;
        }
      } finally {
        send('IO.close', { handle }).catch(() => {});
      }
    }
    const isPdf = (await evaluate('document.contentType')).value === 'application/pdf';
    const name = isPdf ? fileNameIn(url) : String((await evaluate('document.title')).value);
    const path = stagingPath();
    try {
      if (isPdf && url.startsWith('file:')) await copyFile(fileURLToPath(url), path);
      else {
        const { objectId } = isPdf ? await evaluate(REFETCH) : { objectId: undefined };
        const handle = objectId
          ? `blob:${(await send<{ uuid: string }>('IO.resolveBlob', { objectId })).uuid}`
          : (
              await send<{ stream: string }>('Page.printToPDF', {
                transferMode: 'ReturnAsStream',
                printBackground: true,
              })
            ).stream;
        await pipeline(chunksOf(handle), createWriteStream(path), { signal });
      }
      return await use(path, name);
    } finally {
      await rm(path, { force: true });
    }
  }
}

function fileNameIn(url: string): string {
  return /^(https?|file):/.test(url) ? unescapeQuery(basename(new URL(url).pathname)) : 'document';
}
