/** Puts secrets in the place of their placeholders, and placeholders in the place of secrets that come back. */
import { Transform } from 'node:stream';
import { HEADERS_BYTES_MAX, type Header } from '../wire/http-relay.js';

export interface Swap {
  placeholder: string;
  value: string;
}

/** A stream's last bytes wait this long for what follows them, since they may begin a secret. */
const QUIET_MS = 500;

const LOGIN = /^(Basic +)([A-Za-z0-9+/=]{1,1024})$/i;

const base64 = (text: string) => Buffer.from(text, 'latin1').toString('base64');

/** The ways in which servers write a text that they were sent. */
function formsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const byCode = (prefix: (code: number) => string) => (character: string) => prefix(character.charCodeAt(0));
  const inGo = json.replace(
    /[<>&]/g,
    byCode((code) => `\\u00${code.toString(16)}`),
  );
  const inHtml = value
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('"', '&quot;');
  // Inside a longer text, base64 has three alignments. The characters at each end depend on the neighbours.
  const inBase64 = [0, 1, 2].map((before) =>
    base64('.'.repeat(before) + value).slice(
      Math.ceil((before * 4) / 3),
      Math.floor(((before + value.length) * 4) / 3),
    ),
  );
  return [value, json, json.replaceAll('/', '\\/'), inGo, inHtml, encodeURIComponent(value), ...inBase64];
}

/** The secrets of one request and its answer. Texts are Latin-1, so each character is a byte. */
export class Swaps {
  readonly headers: Header[];
  readonly #back = new Map<string, string>();
  readonly #forms: string[];

  /** `headers` are the request's, which `this.headers` has with the values in them. */
  constructor(swaps: Swap[], headers: Header[]) {
    const values = new Map(swaps.map(({ placeholder, value }) => [placeholder, value]));
    const placeholders = new RegExp([...values.keys()].join('|'), 'g');
    const fill = (text: string) => text.replace(placeholders, (placeholder) => values.get(placeholder) ?? '');
    for (const { placeholder, value } of swaps) for (const form of formsOf(value)) this.#back.set(form, placeholder);
    const fillLogin = (whole: string, scheme: string, given: string) => {
      const login = Buffer.from(given, 'base64').toString('latin1');
      if (fill(login) === login) return whole;
      this.#back.set(base64(fill(login)), given);
      return scheme + base64(fill(login));
    };
    // A login is taken as it was written, since that is what comes back in place of its echo.
    const first = headers.findIndex(([name, text]) => /^authorization$/i.test(name) && LOGIN.test(text));
    this.headers = headers.map(([name, text], at) => [
      name,
      at === first ? text.replace(LOGIN, fillLogin) : fill(text),
    ]);
    if (this.headers.reduce((sum, [, text]) => sum + text.length, 0) > HEADERS_BYTES_MAX)
      throw new Error('with its secrets in them, the headers of the request are too large');
    this.#forms = [...this.#back.keys()].sort((one, other) => other.length - one.length);
  }

  scrub(text: string): string {
    return this.#scrubUpTo(text, text.length).done;
  }

  /**
   * Scrubs a body as it passes. How much waits for the next chunk does not depend on the secrets' contents, or the sizes
   * of the chunks would tell a program whether it has guessed how one begins. That holds until the server falls silent.
   */
  scrubber(): Transform {
    let held = '';
    let timer: NodeJS.Timeout | undefined;
    const pass = (end: number) => {
      const { done, rest } = this.#scrubUpTo(held, end);
      held = rest;
      if (done) stream.push(done, 'latin1');
    };
    const stream = new Transform({
      transform: (chunk: Buffer, _, next) => {
        clearTimeout(timer);
        held += chunk.toString('latin1');
        pass(this.#possibleStartIn(held));
        const onQuiet = () => (stream.writableLength > 0 ? timer?.refresh() : pass(this.#realStartIn(held)));
        if (held) timer = setTimeout(onQuiet, QUIET_MS);
        next();
      },
      flush(next) {
        clearTimeout(timer);
        pass(held.length);
        next();
      },
    });
    return stream.on('close', () => clearTimeout(timer));
  }

  /** Replaces what begins before `end`. */
  #scrubUpTo(text: string, end: number): { done: string; rest: string } {
    let [done, at] = ['', 0];
    for (const { form, index } of this.#matchesIn(text)) {
      if (index >= end) break;
      if (index < at) continue;
      done += text.slice(at, index) + this.#back.get(form);
      at = index + form.length;
    }
    return { done: done + text.slice(at, end), rest: text.slice(Math.max(at, end)) };
  }

  /** In order, the longest first. A pattern is not used, since an error about one would quote it. */
  #matchesIn(text: string): { form: string; index: number }[] {
    const matches = [];
    for (const form of this.#forms)
      for (let index = text.indexOf(form); index >= 0; index = text.indexOf(form, index + form.length))
        matches.push({ form, index });
    return matches.sort((one, other) => one.index - other.index);
  }

  /** A secret is printable, so none can have begun before a line's end. */
  #possibleStartIn(text: string): number {
    const earliest = Math.max(0, text.length - (this.#forms[0]?.length ?? 0) + 1);
    let at = text.length;
    while (at > earliest && /[ -~]/.test(text.charAt(at - 1))) at--;
    return at;
  }

  #realStartIn(text: string): number {
    let at = 0;
    const begins = (form: string) => form.length > text.length - at && form.startsWith(text.slice(at));
    while (at < text.length && !this.#forms.some(begins)) at++;
    return at;
  }
}
