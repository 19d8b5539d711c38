// Serves $PAGE to a new Chromium, and passes code from POST /evaluate to it. Prints "ready <port>" once it has the
// focus and is animating. Its pixels can reach the screen later.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const BRIDGE = `<script>(async () => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.hasFocus()) await frame();
  await frame(); await frame();
  for (let body = 'null'; ; ) {
    const code = await (await fetch('/next', { method: 'POST', body })).text();
    body = JSON.stringify(await (async () => (0, eval)(code))().catch(String)) ?? 'null';
  }
})()</script>`;

const page = new EventEmitter();
let waiting;

const server = createServer(async (request, response) => {
  const body = await text(request);
  if (request.url === '/next') {
    if (!waiting) console.log('ready', server.address().port);
    waiting = response;
    page.emit('result', body);
  } else if (request.url === '/evaluate') {
    waiting.end(body);
    response.end((await once(page, 'result'))[0]);
  } else {
    response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' });
    response.end(`<!doctype html>${process.env.PAGE}${BRIDGE}`);
  }
}).listen(0, '127.0.0.1', () => {
  spawn('chromium', [...process.argv.slice(2), `http://localhost:${server.address().port}/`], { stdio: 'ignore' });
});
