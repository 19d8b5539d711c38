/** One attempt at a delivery, by the Standard Webhooks scheme. */
import { createHash, createHmac } from 'node:crypto';
import { type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { onAbort } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';

const ANSWER_MS_MAX = 15 * SECOND_MS;

export interface Endpoint {
  url: string;
  signingKey: Buffer;
}

function headersFor({ signingKey }: Endpoint, body: string): Record<string, string> {
  // A cursor alone would repeat after a restore from a backup.
  const id = `msg_${createHash('sha256').update(body).digest('hex').slice(0, 32)}`;
  const timestamp = `${Math.floor(Date.now() / SECOND_MS)}`;
  const signature = createHmac('sha256', signingKey).update(`${id}.${timestamp}.${body}`).digest('base64');
  return {
    'content-type': 'application/json',
    'user-agent': 'computerd',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
}

/** Rejects unless the answer is a 2xx. Its body is never kept, and a redirect is not followed. */
export async function post(endpoint: Endpoint, body: string, signal: AbortSignal): Promise<void> {
  const url = new URL(endpoint.url);
  const send = url.protocol === 'https:' ? requestHttps : requestHttp;
  const request = send(url, { method: 'POST', headers: headersFor(endpoint, body) });
  const timer = setTimeout(() => request.destroy(new Error('It does not answer.')), ANSWER_MS_MAX);
  const stop = onAbort(signal, () => request.destroy(new Error('It was called off.')));
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request.on('response', resolve).on('error', reject).end(body);
    request.on('close', () => {
      clearTimeout(timer);
      stop();
      reject(new Error('It closed the connection without an answer.'));
    });
  });
  const { statusCode = 0 } = response;
  // The connection is used again if the body is here by the next turn. A longer one might never end.
  response.on('error', () => {}).resume();
  setImmediate(() => response.complete || response.destroy());
  if (statusCode >= 200 && statusCode < 300) return;
  const isRedirect = statusCode >= 300 && statusCode < 400;
  throw new Error(`It answered ${statusCode}.${isRedirect ? ' Redirects are not followed.' : ''}`);
}
