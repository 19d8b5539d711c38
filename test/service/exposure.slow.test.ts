import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { expect, onTestFinished } from 'vitest';
import { test } from '../support/fixtures.js';
import { runCli, spawnCli } from '../support/host.js';
import { listen } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';

/** A reverse proxy on loopback that serves the daemon under /computers, and strips that or passes it on. */
async function proxyFor(host, { strips }) {
  const forward = ({ url, method, headers }) =>
    request(host.url + (strips ? url.slice('/computers'.length) : url), { method, headers });
  const server = createServer((incoming, response) =>
    incoming.pipe(
      forward(incoming).on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))),
    ),
  ).on('upgrade', (incoming, socket) =>
    forward(incoming)
      .on('upgrade', ({ headers }, upstream) => {
        socket.write(
          ['HTTP/1.1 101 OK', ...Object.entries(headers).map((pair) => pair.join(': ')), '', ''].join('\r\n'),
        );
        for (const side of [socket, upstream]) side.on('error', () => {});
        socket.pipe(upstream).pipe(socket);
      })
      .end(),
  );
  await listen(server, 0, '127.0.0.1');
  return `http://127.0.0.1:${server.address().port}/computers`;
}

test.for([true, false])(
  'it is served under a path by a proxy that strips it: %s',
  { tags: ['own-daemon'] },
  async (strips, { host }) => {
    const url = await proxyFor(host, { strips });
    await host.stop();
    await host.start({ publicUrl: `${url}/` });
    expect((await fetch(`${url}/readyz`)).status).toBe(200);
    expect((await host.cli(['exec', 'user', '--url', url, 'echo works'])).stdout).toBe('works\n');
    expect((await host.health()).status).toBe(200);
  },
);

test('it speaks TLS, and takes a new certificate on SIGHUP', async () => {
  const cwd = scratchDirectory();
  const issue = (name) => {
    const wish = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
    execFileSync('openssl', wish.split(' '), { cwd, stdio: 'ignore' });
  };
  const config = join(cwd, 'config.json');
  writeFileSync(
    config,
    JSON.stringify({ stateDir: 'state', listen: '127.0.0.1:0', tls: { cert: 'cert.pem', key: 'key.pem' } }),
  );
  expect((await runCli(['serve', '--config', config])).stderr).toMatch(/tls: .*cert\.pem/);

  issue('first');
  const daemon = spawnCli(['serve', '--json', '--config', config]);
  onTestFinished(() => daemon.kill() && once(daemon, 'close'));
  const url = new URL(JSON.parse((await once(daemon.stdout, 'data'))[0]).url);
  const status = (env) => runCli(['status', '--config', config], { env });
  expect((await status({ NODE_EXTRA_CA_CERTS: join(cwd, 'cert.pem') })).stdout).toMatch(/^Daemon +ready/);
  expect((await status()).stderr).toContain('self-signed');

  const subject = async () => {
    const socket = connect({ host: url.hostname, port: url.port, ca: readFileSync(join(cwd, 'cert.pem')) });
    await once(socket, 'secureConnect');
    const { CN } = socket.getPeerCertificate().subject;
    socket.destroy();
    return CN;
  };
  issue('second');
  daemon.kill('SIGHUP');
  await expect.poll(subject).toBe('second');
  writeFileSync(join(cwd, 'key.pem'), 'half written');
  daemon.kill('SIGHUP');
  expect((await status({ NODE_EXTRA_CA_CERTS: join(cwd, 'cert.pem') })).code).toBe(0);
});
