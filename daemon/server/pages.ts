/** The viewer and the dashboard. They hold no data and no secret, so they need no token. */
import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Config } from '../config/config.js';
import { pageFiles } from '../setup/assets.js';

const MEDIA_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const PAGES: Record<string, string> = { '/': 'dashboard.html', '/view': 'viewer.html' };

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
];

/** The terminal's library writes its own style sheets. */
const FOR_DASHBOARD = ["style-src 'self' 'unsafe-inline'", "frame-ancestors 'none'"];

interface Asset {
  plain: Buffer;
  gzipped: Buffer;
  etag: string;
}

export class Pages {
  readonly #forViewer: string[];
  readonly #files = pageFiles();
  readonly #assets = new Map<string, Asset>();

  constructor({ embedOrigins }: Config) {
    this.#forViewer = ["style-src 'self'", `frame-ancestors ${embedOrigins.join(' ') || "'none'"}`];
  }

  /** Returns whether the request was for a page or an asset, and so has been answered. */
  serve(path: string, request: IncomingMessage, response: ServerResponse): boolean {
    const name = PAGES[path] ?? /^\/assets\/([\w-]+\.(?:js|css|svg))$/.exec(path)?.[1] ?? '';
    const asset = this.#assetOf(name);
    if (!asset || !['GET', 'HEAD'].includes(request.method ?? '')) return false;
    const isKnown = request.headers['if-none-match'] === asset.etag;
    const takesGzip = /\bgzip\b/.test(request.headers['accept-encoding'] ?? '');
    response.writeHead(isKnown ? 304 : 200, {
      'content-type': MEDIA_TYPES[extname(name)],
      'content-security-policy': [...POLICY, ...(path === '/view' ? this.#forViewer : FOR_DASHBOARD)].join('; '),
      'referrer-policy': 'no-referrer',
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-cache',
      vary: 'accept-encoding',
      etag: asset.etag,
      ...(takesGzip && { 'content-encoding': 'gzip' }),
    });
    response.end(isKnown ? undefined : takesGzip ? asset.gzipped : asset.plain);
    return true;
  }

  #assetOf(name: string): Asset | undefined {
    const plain = this.#files.get(name);
    if (plain && !this.#assets.has(name))
      this.#assets.set(name, {
        plain,
        gzipped: gzipSync(plain),
        etag: `W/"${createHash('sha256').update(plain).digest('base64url')}"`,
      });
    return this.#assets.get(name);
  }
}
