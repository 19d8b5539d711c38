// The tests' S3 server, directly or through a proxy that injects faults.
import { randomUUID } from 'node:crypto';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { inject } from 'vitest';
import { listen } from './proxies.js';

/** The `store` of a configuration: a folder of its own in the bucket. */
export function s3Config(endpoint = inject('s3').endpoint) {
  return { type: 's3', endpoint, bucket: inject('s3').bucket, prefix: `${randomUUID()}/` };
}

export function s3Error(status, code) {
  return {
    status,
    headers: { 'content-type': 'application/xml' },
    body: Buffer.from(`<Error><Code>${code}</Code></Error>`),
  };
}

/**
 * Set `intercept` to a function of the request and of `forward`, which resolves to the server's answer. It returns the
 * answer to give, or null to drop the connection. An answer with `cutAt` breaks off after that many bytes.
 */
export async function s3Proxy() {
  const { port } = new URL(inject('s3').endpoint);
  const proxy = { requests: [], intercept: (_, forward) => forward() };
  const server = createServer(async (incoming, response) => {
    try {
      const { method, url, headers } = incoming;
      const seen = { method, url: decodeURIComponent(url), headers, body: await buffer(incoming) };
      proxy.requests.push({ method, url: seen.url });
      const forward = () =>
        new Promise((resolve, reject) => {
          request({ host: '127.0.0.1', port, method, path: url, headers }, resolve).on('error', reject).end(seen.body);
        }).then(async (answer) => ({ status: answer.statusCode, headers: answer.headers, body: await buffer(answer) }));
      const { status, headers: answered = {}, body, cutAt } = await proxy.intercept(seen, forward);
      const { 'transfer-encoding': _, ...rest } = answered;
      response.writeHead(status, method === 'HEAD' ? rest : { ...rest, 'content-length': body.length });
      if (cutAt === undefined) response.end(body);
      else response.write(body.subarray(0, cutAt), () => response.destroy());
    } catch {
      response.destroy();
    }
  });
  await listen(server, 0, '127.0.0.1');
  return Object.assign(proxy, {
    config: s3Config(`http://127.0.0.1:${server.address().port}`),
    /** Applies `fault` to the next `times` requests that `matches`. Resolves when it has been applied that often. */
    inject: (matches, fault, times = 1) =>
      new Promise((resolve) => {
        proxy.intercept = (seen, forward) => {
          if (times === 0 || !matches(seen)) return forward();
          if (--times === 0) resolve();
          return fault(forward, seen);
        };
      }),
    heal() {
      proxy.intercept = (_, forward) => forward();
    },
  });
}
