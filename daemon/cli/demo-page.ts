/** A server for the demo's page, run inside the Computer. It opens the page, and exits once that has been painted. */
export const DEMO_SERVER = `
const server = require('node:http').createServer((request, response) => {
  if (request.url === '/painted') process.exit(0);
  response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(process.env.PAGE);
}).listen(0, '127.0.0.1', () => {
  const args = ['--start-maximized', 'http://localhost:' + server.address().port];
  require('node:child_process').spawn('chromium', args, { stdio: 'ignore' });
});`;

export const DEMO_PAGE = `<!doctype html>
<title>computerd</title>
<style>
  body { margin: 0; height: 100vh; display: grid; place-content: center; gap: 28px; font: 18px/1.5 sans-serif;
         color: #1c2536; background: #f4f6fa; }
  h1 { margin: 0; font-size: 52px; letter-spacing: -1px; }
  p { margin: 0; color: #4a5670; }
  main { display: grid; grid-template-columns: repeat(3, 300px); gap: 20px; }
  section { padding: 22px 24px; border-radius: 12px; background: white; border: 1px solid #dde2ec; }
  h2 { margin: 0 0 6px; font-size: 20px; color: #2457d6; }
</style>
<header><h1>This is a Bot's own desktop.</h1><p>Hello · Grüß dich · Привет · 你好 · こんにちは · 안녕하세요 👋</p></header>
<main>
  <section><h2>One Computer</h2><p>Each User has a container, and each Bot a display and a directory in it.</p></section>
  <section><h2>Durable files</h2><p>What a Bot writes is stored at once, and outlives the container.</p></section>
  <section><h2>A fence</h2><p>After a rebind no earlier frame is sent, and no earlier input lands.</p></section>
</main>
<script>
  new PerformanceObserver(() => fetch('/painted')).observe({ type: 'paint', buffered: true });
</script>`;
