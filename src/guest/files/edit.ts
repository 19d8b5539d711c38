import { Readable } from 'node:stream';
import { Mutex } from '../../base/async.js';
import { NOT_TEXT, TextFile } from '../../base/text-file.js';
import { MiB } from '../../base/units.js';
import { ComputerError, invalidField } from '../../protocol/errors.js';
import { PAYLOAD_BYTES_MAX } from '../../protocol/limits.js';
import { replaceIn } from '../../protocol/text-edits.js';
import type { Handlers } from '../server.js';
import { readFile } from './live.js';

/** A model often sends several edits of one file at once. */
const edits = new Mutex();

/** Without a limit, each of a million matches could be replaced by a megabyte. */
const GROWTH_CHARACTERS_MAX = 4 * PAYLOAD_BYTES_MAX;

export function editWith(write: Handlers['file.write']): Handlers['file.edit'] {
  return ({ oldText, newText, all, ...at }, call) =>
    edits.run(async () => {
      const chunks: Uint8Array[] = [];
      const emit = async (chunk: Uint8Array) => void chunks.push(chunk);
      const { path } = await readFile({ ...at, offset: 0, length: PAYLOAD_BYTES_MAX + 1 }, { ...call, emit });
      const bytes = Buffer.concat(chunks);
      if (bytes.length > PAYLOAD_BYTES_MAX)
        throw new ComputerError('limit-exceeded', `${path} is larger than ${PAYLOAD_BYTES_MAX / MiB} MiB.`);
      const file = new TextFile(bytes);
      const before = file.decode(bytes);
      if (before === undefined) throw invalidField('path', `${path} ${NOT_TEXT}`);
      if (
        all &&
        replaceIn(before, { oldText, newText: '', all }, 'oldText').count * newText.length > GROWTH_CHARACTERS_MAX
      )
        throw new ComputerError('limit-exceeded', `The edit would add more than ${GROWTH_CHARACTERS_MAX / MiB} MiB.`);
      const { text, count, line } = replaceIn(before, { oldText, newText, all }, 'oldText');
      const written = await write(at, { ...call, upload: Readable.from([file.encode(text)]) });
      return { ...written, replaced: count, line };
    });
}
