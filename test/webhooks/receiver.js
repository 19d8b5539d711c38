import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { listen } from '../support/proxies.js';

/** An endpoint on loopback. `answer` gives the status for an event, or nothing to leave the request hanging. */
export async function startReceiver(answer = () => 204) {
  const receiver = { answer, attempts: [], taken: [] };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const attempt = { body, headers: request.headers, url: request.url, event: JSON.parse(body) };
    receiver.attempts.push(attempt);
    const status = receiver.answer(attempt.event);
    if (status < 300) receiver.taken.push(attempt);
    if (status) response.writeHead(status, { location: '/elsewhere' }).end();
  });
  const cut = await listen(server, 0, '127.0.0.1');
  const { port } = server.address();
  return Object.assign(receiver, {
    url: `http://127.0.0.1:${port}/hook`,
    /** The events that it has taken, as the scheme's own library verifies them. */
    events: (secret) => receiver.taken.map(({ body, headers }) => new Webhook(secret).verify(body, headers)),
    goDown: () => server.close() && cut(),
    comeBack: () => server.listen(port, '127.0.0.1'),
  });
}

/** Makes an event, and needs no Computer. */
export const store = (host, userId, path) =>
  host.client.workspace.write({ userId, root: { kind: 'user-files' }, path, text: path });

export const pathsIn = (events, userId) =>
  events.filter((event) => event.userId === userId).map(({ entries }) => entries[0].path);
