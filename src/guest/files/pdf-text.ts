import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { MINUTE_MS } from '../../base/units.js';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import { PDF_TEXT_BYTES_MAX } from '../../wire/browser.js';

/** The words of a PDF as its pages lay them out, with a form feed after each page. */
export async function pdfText(path: string, signal: AbortSignal): Promise<string> {
  try {
    const limits = { signal, maxBuffer: PDF_TEXT_BYTES_MAX, timeout: MINUTE_MS };
    return (await promisify(execFile)('/usr/bin/pdftotext', ['-layout', path, '-'], limits)).stdout;
  } catch (error) {
    signal.throwIfAborted();
    if (codeOf(error) === 'ENOENT') {
      throw new ComputerError('capability-unavailable', "The Computer's image cannot read a PDF.", {
        hint: 'Add the Debian package poppler-utils to it.',
      });
    }
    const { killed, stderr = '' } = error as { killed?: boolean; stderr?: string };
    if (killed || codeOf(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
      throw new ComputerError('limit-exceeded', 'The PDF has too much text to read at once.', {
        hint: 'Save it, and read some pages with `pdftotext -f 1 -l 50`.',
      });
    }
    throw new ComputerError(
      'invalid-request',
      `The PDF cannot be read: ${stderr.trim().split('\n').at(-1)?.slice(0, 300)}`,
    );
  }
}
