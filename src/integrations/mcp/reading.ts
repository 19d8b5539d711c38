/** What the tool `read` makes of a path. Pictures and PDFs are decoded on the Computer, since they are not trusted. */
import { NOT_TEXT, TextFile } from '../../base/text-file.js';
import { MiB } from '../../base/units.js';
import { invalidField } from '../../protocol/errors.js';
import type { ModelSession } from '../model-session.js';
import { SHOWN_CHARACTERS_MAX } from '../text.js';
import type { Answer } from './tool.js';

/** Further entries of a directory take another call. */
const ENTRIES_MAX = 200;

/** How much is fetched at once on the way to a line. */
const SKIP_BYTES = 4 * MiB;

const OUTPUT_BYTES_MAX = 8 * MiB;

/** By ImageMagick's name for each format, how its files begin. */
const PICTURES = {
  png: /^\x89PNG/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  tiff: /^(II\*\0|MM\0\*)/,
  bmp: /^BM.{4}\0{4}/s,
};

interface Wish {
  path: string;
  runId?: string;
  offset: number;
  line?: number;
  lines?: number;
}

interface Source {
  path: string;
  size: number;
  /** For a text that was taken out of the file. */
  textBytes?: number;
  bytesAt(offset: number, length: number): Promise<Uint8Array>;
}

export async function readPath(wish: Wish, { call, size: box }: ModelSession, signal: AbortSignal): Promise<Answer> {
  const { path: given, runId, offset } = wish;
  // If listing fails, either the path is a file, or the read below fails for the same reason and reports it.
  const page = await call('file.list', { path: given, runId, offset, length: ENTRIES_MAX }, signal).catch(
    () => undefined,
  );
  if (page) {
    const entries = page.entries.map(({ name, type, size }) => ({
      name,
      type,
      size: type === 'file' ? size : undefined,
    }));
    return {
      fields: { ...page, entries, nextOffset: offset + ENTRIES_MAX < page.total ? offset + ENTRIES_MAX : undefined },
    };
  }
  const fetch = (offset: number, length: number) => call('file.read', { path: given, runId, offset, length }, signal);
  const { path, size, bytes: start } = await fetch(0, 16);
  const converted = async (command: string, ...args: string[]) => {
    const run = {
      executable: '/bin/sh',
      args: ['-c', `${command} <"$0"`, path, ...args],
      maxOutputBytes: OUTPUT_BYTES_MAX,
    };
    const { exitCode, stdout, stdoutBytes, stderr } = await call('exec.run', run, signal);
    if (exitCode === 0 && stdoutBytes <= OUTPUT_BYTES_MAX) return stdout;
    const cause = exitCode === 0 ? 'it has too much; use exec' : Buffer.from(stderr).toString().trim().slice(-300);
    throw invalidField('path', `${path} cannot be read: ${cause}`);
  };
  const signature = Buffer.from(start).toString('latin1');
  const format = Object.entries(PICTURES).find(([, begins]) => begins.test(signature))?.[0];
  if (format) {
    const shown = format === 'jpeg' ? 'jpeg' : 'png';
    const side = Math.max(box.width, box.height);
    const bytes = await converted(
      'convert "$1:-[0]" -auto-orient -resize "$2" -depth 8 "$3:-"',
      format,
      `${side}x${side}>`,
      shown,
    );
    return { image: { bytes, mediaType: `image/${shown}` }, fields: { path, size } };
  }
  if (!signature.startsWith('%PDF-'))
    return readText(
      { path, size, bytesAt: async (...range) => (await fetch(...range)).bytes },
      new TextFile(start),
      wish,
    );
  const words = await converted('pdftotext -layout - -');
  if (!/\S/.test(Buffer.from(words).toString()))
    throw invalidField('path', `${path} has no text; make pictures of it with pdftoppm`);
  return readText(
    { path, size, textBytes: words.length, bytesAt: async (at, length) => words.subarray(at, at + length) },
    new TextFile(words),
    wish,
  );
}

/** The index that follows `count` line ends, and how many of those the text lacks. */
function afterLines(text: string, count: number): [index: number, lacking: number] {
  let index = 0;
  for (let left = count; left > 0; left--) {
    index = text.indexOf('\n', index) + 1;
    if (index === 0) return [text.length, left];
  }
  return [index, 0];
}

async function readText(
  { path, size, textBytes = size, bytesAt }: Source,
  file: TextFile,
  { line = 1, lines, ...wish }: Wish,
): Promise<Answer> {
  if (wish.offset > 0 && line > 1) throw invalidField('line', 'does not go with offset');
  let offset = Math.max(wish.offset, file.markBytes);
  const textAt = async (length: number) => {
    const bytes = await bytesAt(offset, length);
    const text = file.decodePart(bytes, bytes.length === length);
    if (text === undefined) throw invalidField('path', `${path} ${NOT_TEXT}; use exec`);
    return text;
  };
  for (let left = line - 1; left > 0; ) {
    const text = await textAt(SKIP_BYTES);
    if (text === '') throw invalidField('line', `${path} ends in line ${line - left}`);
    const [index, lacking] = afterLines(text, left);
    offset += file.encodePart(text.slice(0, index)).length;
    left = lacking;
  }
  const page = await textAt(SHOWN_CHARACTERS_MAX);
  const text = lines === undefined ? page : page.slice(0, afterLines(page, lines)[0]);
  const end = offset + file.encodePart(text).length;
  const facts = { path, size, nextOffset: end < textBytes ? end : undefined };
  return { fields: { ...facts, text }, text: `${JSON.stringify(facts)}\n${text}` };
}
