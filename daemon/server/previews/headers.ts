/** Keeps a preview to its own origin, and lets its server believe that it is being visited on `localhost`. */
import type { IncomingMessage } from 'node:http';
import { type Header, headersOf, without } from '../../../src/wire/http-relay.js';

/** These describe the way to the daemon, of which the server is to know nothing. */
const OF_THE_WAY = /^(host|forwarded|x-forwarded-.*|x-real-ip)$/i;

/** With these a server could reach beyond its own origin, or undo what `isolating` sets. */
const OVERREACHING = /^(alt-svc|clear-site-data|referrer-policy|cross-origin-resource-policy|origin-agent-cluster)$/i;

export const hostnameOf = ({ headers }: IncomingMessage) => headers.host?.toLowerCase().replace(/:\d+$/, '') ?? '';

const isOwn = (url: string, request: IncomingMessage) =>
  URL.canParse(url) && new URL(url).hostname === hostnameOf(request);

export function isNavigation({ method, headers }: IncomingMessage): boolean {
  const mode = headers['sec-fetch-mode'];
  return method === 'GET' && (mode === undefined ? /text\/html/.test(headers.accept ?? '') : mode === 'navigate');
}

/**
 * Another site's page may send a person to a preview, and do nothing else with it, even if it knows the address.
 * A request for a frame does not say whose page made it. So with `embedOrigins`, the browser decides who may show it.
 */
export function isFromElsewhere(request: IncomingMessage, embedOrigins: string[]): boolean {
  const { origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': use } = request.headers;
  if (origin !== undefined && !isOwn(origin, request)) return true;
  const isVisit = isNavigation(request) && (use === 'document' || embedOrigins.length > 0);
  return site !== 'none' && site !== 'same-origin' && !isVisit;
}

/** For every answer. The address is the secret, so it must not go to other sites as a referrer. */
export function isolating(embedOrigins: string[]): Header[] {
  return [
    ['Referrer-Policy', 'same-origin'],
    ['Cross-Origin-Resource-Policy', 'same-origin'],
    ['Origin-Agent-Cluster', '?1'],
    ['Content-Security-Policy', ["frame-ancestors 'self'", ...embedOrigins].join(' ')],
    ['X-Robots-Tag', 'noindex'],
  ];
}

/** Development servers refuse a `Host` or an `Origin` that they do not know. */
export function inward(request: IncomingMessage, port: number): Header[] {
  const local = ([name, value]: Header): Header =>
    /^(origin|referer)$/i.test(name) && isOwn(value, request)
      ? [name, value.replace(/^\w+:\/\/[^/]*/, `http://localhost:${port}`)]
      : [name, value];
  return [['Host', `localhost:${port}`], ...without(headersOf(request), OF_THE_WAY).map(local)];
}

export function outward(answer: IncomingMessage, port: number): Header[] {
  const local = new RegExp(`^https?://(localhost|127\\.0\\.0\\.1|0\\.0\\.0\\.0|\\[::1\\]):${port}(?=[/?#]|$)/*`, 'i');
  return without(headersOf(answer), OVERREACHING).map(([name, value]): Header => {
    if (/^location$/i.test(name)) return [name, value.replace(local, '/')];
    return [name, /^set-cookie$/i.test(name) ? value.replace(/;\s*domain\s*=[^;]*/gi, '') : value];
  });
}
