// A small site for the browser tests, on port 8000. localhost and 127.0.0.1 are two sites. Prints "ready".
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const escaped = (value) => value.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
const say = (what) => `document.querySelector('output').textContent = ${what}`;

const PAGES = {
  '/': ({ cookies }) => `<h1>${cookies.session ? `Signed in as ${escaped(cookies.session)}` : 'Signed out'}</h1>
    <form method=post action=/login><table><tr><td><label>Name <input name=name></label>
    <td><label>Password <input name=password type=password></label></table><button>Sign in</button></form>
    <a href=/logout>Sign out</a>`,
  '/email': () =>
    `<output></output><label>Email <input></label><button onclick="${say("'Hello, ' + document.querySelector('input').value")}">Next</button>`,
  '/app': () => `<h1></h1><script>
      const show = () => { document.querySelector('h1').textContent = 'Token: ' + localStorage.token; };
      show(); addEventListener('storage', show);
    </script>
    <button onclick="localStorage.token = 'secret-token'; show()">Get token</button>
    <button onclick="localStorage.token = 'then-left'; location = 'http://127.0.0.1:8000/form'">Get token and leave</button>
    <button onclick="localStorage.clear(); show()">Drop token</button>`,
  // Shows the result of `code`, an expression. Its connections stay open, and do not give way to a new version.
  '/script': ({ query }) => `<output></output><script type=module>
      const done = (request) => new Promise((resolve, reject) => {
        request.onsuccess = request.oncomplete = () => resolve(request.result);
        request.onerror = request.onabort = () => reject(request.error);
      });
      const open = (name, version, upgrade = (database) => database.createObjectStore('items')) => {
        const request = indexedDB.open(name, version);
        request.onupgradeneeded = () => upgrade(request.result);
        return done(request).then((database) => (globalThis[name] = database));
      };
      const change = async (name, work, store = 'items') => {
        const transaction = (await open(name)).transaction(store, 'readwrite');
        work(transaction.objectStore(store));
        await done(transaction);
        transaction.db.close();
      };
      const get = async (name, key, store = 'items') => done((await open(name)).transaction(store).objectStore(store).get(key));
      const result = await (async () => ${query.get('code')})().catch(String);
      ${say("'Result: ' + JSON.stringify(result ?? null)")};
    </script>`,
  '/form': () => `<output></output>
    <button onclick="${say("'saved ' + event.detail")}">Save</button><button>Save as draft</button>
    <button>Delete</button><button>Delete</button><button disabled>Locked</button>
    <input placeholder=Search onkeydown="if (event.key == 'Enter') ${say("'searched ' + value")}">
    <label>Colour <select onchange="${say('value')}"><option>Red<option value=g>Green</select></label>
    <p onmouseenter="${say("'hovered'")}">Hover here</p>
    <label>Attachment <input type=file hidden multiple onchange="show(files)"></label>
    <button onclick="Object.assign(document.createElement('input'), { type: 'file', onchange() { show(this.files) } }).click()">Pick</button>
    <a href=/file>Report</a><a href=/slow-file>Archive</a><a href=/>Home</a>
    <div style="height: 5000px"></div>
    <script>
      const show = async (files) => { ${say("(await Promise.all([...files].map(async (file) => file.name + '=' + (await file.text())))).join()")} };
      onscroll = () => { ${say("'scrolled ' + scrollY")} };
    </script>`,
  '/dialogs': () => `<output></output>
    <button onclick="${say("'confirm ' + confirm('Sure?')")}">Confirm</button>
    <button onclick="${say("'prompt ' + prompt('Name?', 'nobody')")}">Prompt</button>
    <a href=/ onclick="onbeforeunload = (event) => event.preventDefault()">Leave</a>`,
  '/frames': () => `<output></output><iframe src="http://127.0.0.1:8000/inner"></iframe>
    <button onclick="open('http://127.0.0.1:8000/popup', '', 'width=400,height=300')">Connect</button>
    <script>onmessage = ({ data }) => { ${say('data')} }</script>`,
  '/inner': () => `<label>Card <input oninput="parent.postMessage('card ' + value, '*')"></label>
    <label>PIN <input type=password></label>
    <label>Scan <input type=file onchange="parent.postMessage('scan ' + files[0].size, '*')"></label>`,
  '/popup': () => `<button onclick="opener.postMessage('allowed', '*'); window.close()">Allow</button>`,
  '/html': ({ query }) => `<output></output>${query.get('is')}<script>say = (what) => { ${say('what')} }</script>`,
  '/colour': ({ query }) => `<body style="background: ${escaped(query.get('is'))}">`,
  '/articles': () => `<output>count 0</output><label>Note <input></label>
    <button onclick="${say("'count ' + (this.count = (this.count ?? 0) + 1)")}">Count</button>
    ${Array.from({ length: 100 }, (_, index) => `<p><a href=/${index}>Article ${index}</a> and a line about it.</p>`).join('')}`,
  '/covered': () =>
    '<button>Under</button><input type=password role=button value=hunter3 style="position: fixed; inset: 0; width: 100%; height: 100%">',
  '/long': () => '<p>A line of text that goes on.</p>'.repeat(5000),
  '/spin': () => '<button onclick="setTimeout(() => { for (;;); })">Spin</button>',
  '/renewing': () => `<output></output><script>
      let state = 'waiting';
      fetch('/renew').then(() => { state = 'renewed'; });
      setInterval(() => { ${say("state + ' ' + document.cookie")} }, 50);
    </script>`,
  '/cookies': ({ request }) => `<p>${escaped((request.headers.cookie ?? 'none').split('; ').sort().join(' '))}</p>`,
};

let finish;

createServer(async (request, response) => {
  const { pathname, searchParams: query } = new URL(request.url, 'http://site');
  const cookies = Object.fromEntries((request.headers.cookie ?? '').split('; ').map((pair) => pair.split('=')));
  const redirect = (cookie, location = '/') => response.writeHead(303, { location, 'set-cookie': cookie }).end();
  const attachment = (name) =>
    response.writeHead(200, { 'content-disposition': `attachment; filename*=UTF-8''${encodeURIComponent(name)}` });
  if (pathname === '/login') {
    const form = new URLSearchParams(await text(request));
    writeFileSync('/tmp/password', form.get('password'));
    return redirect(`session=${form.get('name')}; HttpOnly`);
  }
  if (pathname === '/logout') return redirect('session=; Max-Age=0');
  if (pathname === '/set') return redirect(query.getAll('cookie'), '/cookies');
  if (pathname === '/file') return attachment('résumé 1.csv').end('a,b\n1,2\n');
  if (pathname === '/slow-file') {
    attachment('archive.bin').write(Buffer.alloc(2 ** 20));
    finish = () => response.end(Buffer.alloc(2 ** 20));
    return;
  }
  if (pathname === '/renew') {
    finish = () => response.writeHead(204, { 'set-cookie': `id=${cookies.id}` }).end();
    return;
  }
  if (pathname === '/forget') return response.writeHead(204, { 'clear-site-data': '"storage"' }).end();
  if (pathname === '/data.json') return response.writeHead(200, { 'content-type': 'application/json' }).end('{"a":1}');
  if (pathname === '/late') return setTimeout(() => response.end(query.get('text')), query.get('ms'));
  if (pathname === '/report.pdf')
    return response.writeHead(200, { 'content-type': 'application/pdf' }).end(readFileSync('/tmp/report.pdf'));
  if (pathname === '/private') {
    const given = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
    const headers = { 'www-authenticate': 'Basic realm="staff"', 'content-type': 'text/html; charset=utf-8' };
    return given === 'ada:pä ss'
      ? response.writeHead(200, headers).end('Welcome')
      : response.writeHead(401, headers).end('No');
  }
  if (pathname === '/pending') return response.end(String(Boolean(finish)));
  if (pathname === '/finish') finish();
  response.writeHead(PAGES[pathname] ? 200 : 404, { 'content-type': 'text/html; charset=utf-8' });
  response.end(
    `<!doctype html><title>${escaped(pathname)}</title><style>output { display: block; height: 2em }</style>${PAGES[pathname]?.({ cookies, query, request }) ?? 'Nothing here'}`,
  );
}).listen(8000, '127.0.0.1', () => console.log('ready'));
