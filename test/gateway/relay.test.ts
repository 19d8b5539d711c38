import { connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { answerWith, createRelayServer, headersOf, relay } from '../../src/wire/http-relay.js';
import { listen } from '../support/proxies.js';

/** What a client gets through a relay from a server that gives this answer. Each character is a byte. */
async function relayed(answer, headers = 'Connection: close') {
  const server = createServer((socket) => socket.once('data', () => socket.end(answer, 'latin1')));
  const between = createRelayServer((request, caller) =>
    relay(request, caller, { host: '127.0.0.1', port: server.address().port, headers: headersOf(request) }).catch(
      ({ message }) => answerWith(caller, 502, message),
    ),
  );
  for (const one of [server, between]) await listen(one, 0, '127.0.0.1');
  const client = connect(between.address().port, '127.0.0.1');
  client.write(`GET / HTTP/1.1\r\nHost: example.test\r\n${headers}\r\n\r\n`);
  return (await buffer(client)).toString('latin1');
}

const BODY = 'Content-Length: 4\r\n\r\nbody';

test('a status line that Node will not write is mended or refused', async () => {
  expect(await relayed(`HTTP/1.1 200 O\x01K\r\n${BODY}`)).toMatch(/^HTTP\/1.1 200 OK\r.*body$/s);
  expect(await relayed(`HTTP/1.1 099 Odd\r\n${BODY}`)).toMatch(/^HTTP\/1.1 502 Bad Gateway/);
});

test("a file's name keeps its bytes", async () => {
  const header = Buffer.from('Content-Disposition: attachment; filename="报告 é.pdf"').toString('latin1');
  expect(await relayed(`HTTP/1.1 200 OK\r\nContent-Length: 4\r\n${header}\r\n\r\nbody`)).toContain(header);
});

test('an offer of HTTP/2 is declined, and the request answered', async () => {
  expect(await relayed(`HTTP/1.1 200 OK\r\n${BODY}`, 'Connection: Upgrade\r\nUpgrade: h2c')).toMatch(/200 OK.*body$/s);
});
