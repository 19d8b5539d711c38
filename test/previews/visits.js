import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startPerson } from '../support/person.js';

/** Unlike a browser, Node does not take every name under `localhost` for this machine. */
export const lookup = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);

export async function visit(url, { body, ...options } = {}) {
  const [answer] = await once(request(url, { lookup, agent: false, ...options }).end(body), 'response');
  const bytes = await buffer(answer);
  return { status: answer.statusCode, headers: answer.headers, bytes, text: bytes.toString() };
}

/** Keeps a web server running with this handler. It begins to listen once the shell command `first` has ended. */
export async function serve(bot, port, handler, first = 'true') {
  const SCRIPT = `require('http').createServer(${handler}).listen(${port}, 'localhost')`;
  await bot.process.launch({
    processId: `on-${port}`,
    command: `${first}; node -e "$SCRIPT"`,
    env: { SCRIPT },
    restart: true,
  });
}

export async function personFor() {
  const person = await startPerson();
  onTestFinished(person.close);
  return person;
}
