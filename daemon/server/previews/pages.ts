/** What a visitor sees in place of a preview. The words are our own, and never a Computer's. */
import type { IncomingMessage } from 'node:http';
import { answerWith, type Caller, type Header } from '../../../src/wire/http-relay.js';
import { isNavigation } from './headers.js';

export interface Notice {
  status: number;
  title: string;
  detail: string;
  /** The page asks again by itself. */
  waits?: boolean;
}

const BY_ITSELF = 'This page goes on by itself.';
const ASK = 'Ask whoever sent it for a new one.';

export const NOTICES = {
  waking: { status: 503, title: 'Waking the computer', detail: BY_ITSELF, waits: true },
  starting: { status: 503, title: 'Waiting for the server to start', detail: BY_ITSELF, waits: true },
  notListening: { status: 502, title: 'The server is not running', detail: 'Reload once it has been started.' },
  broken: {
    status: 502,
    title: 'The server gave no answer',
    detail: 'It closed the connection, or does not speak HTTP.',
  },
  unavailable: { status: 503, title: 'The computer is not available', detail: 'Try again later.' },
  ended: { status: 404, title: 'This link has ended', detail: `It has expired, or was revoked. ${ASK}` },
  gone: { status: 410, title: 'This computer is gone', detail: ASK },
  noFile: { status: 404, title: 'The file is no longer there', detail: ASK },
  notReading: { status: 405, title: 'This link is only for downloading', detail: 'Use GET.' },
  foreign: { status: 403, title: 'Another site may not use this link', detail: 'Open it in a tab of its own.' },
  busy: { status: 429, title: 'There are too many requests', detail: 'Try again in a moment.' },
} satisfies Record<string, Notice>;

const STYLE = `:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { display: grid; place-content: center; min-height: 90vh; margin: 0 1.5rem; text-align: center }
h1 { margin: 0; font-size: 1.4rem } progress { margin: auto }`;

export function show(request: IncomingMessage, caller: Caller, notice: Notice, isolating: Header[]): void {
  const { status, title, detail, waits } = notice;
  const headers: Header[] = waits ? [...isolating, ['Retry-After', '1']] : isolating;
  if (!isNavigation(request)) {
    answerWith(caller, status, `${title}.${waits ? '' : ` ${detail}`}\n`, headers);
    return;
  }
  const page = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>${title}</title><style>${STYLE}</style><h1>${title}</h1><p>${detail}</p>
${waits ? '<progress></progress><script>setTimeout(() => location.reload(), 1000)</script>' : ''}`;
  answerWith(caller, status, page, [...headers, ['Content-Type', 'text/html; charset=utf-8']]);
}
