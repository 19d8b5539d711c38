import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { get as getOverTls } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { delay } from '../../src/base/async.js';
import { SECOND_MS } from '../../src/base/units.js';
import type { Health } from '../../src/health/health.js';
import { ComputerError, messageOf } from '../../src/protocol/errors.js';
import type { Warning } from '../../src/protocol/methods/daemon.js';
import type { Config } from '../config/config.js';
import { STATE_FILES } from '../config/state-directory.js';
import { httpUrl } from '../server/guard.js';

const READY_MS_MAX = 30 * SECOND_MS;

type Report = Awaited<ReturnType<Health['report']>>;

/** The certificate may not name this local address. No token is sent, so it is safe not to verify the certificate. */
async function ask(url: string): Promise<Report> {
  const options = { rejectUnauthorized: false, signal: AbortSignal.timeout(READY_MS_MAX) };
  const [response] = await once((url.startsWith('https') ? getOverTls : get)(`${url}/readyz`, options), 'response');
  return (await json(response as IncomingMessage)) as Report;
}

/** Waits for the `/readyz` of the daemon that has just started with this configuration. */
export async function awaitReady(config: Config): Promise<{ url: string; warnings: Warning[] }> {
  const url = readFileSync(join(config.stateDir, STATE_FILES.url), 'utf8').trim();
  const { host, port } = config.listen;
  const own =
    config.tls && config.publicUrl ? httpUrl(['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host, port, config) : url;
  for (const deadline = Date.now() + READY_MS_MAX; ; await delay(SECOND_MS)) {
    const report = await ask(own).catch(messageOf);
    if (typeof report === 'object' && report.ready) return { url, warnings: report.warnings };
    if (Date.now() < deadline) continue;
    const why = typeof report === 'string' ? report : report.warnings.map(({ message }) => message).join(' ');
    throw new ComputerError('provider-unavailable', `The service has started, but is not ready. ${why}`);
  }
}
