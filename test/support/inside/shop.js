// Pages for the token benchmark, on port 8000, with Node's manual under /manual. Prints "ready".
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1)).join('\n');
const say = (what) => `document.querySelector('output').textContent = ${what}`;
const links = (words) =>
  words
    .split(' ')
    .map((word) => `<li><a href="/${word.toLowerCase()}">${word}</a>`)
    .join('');

const PAGES = {
  '/signup': `<h1>Create an account</h1><form onsubmit="${say("'Welcome, ' + first.value")}; return false">
    <p><label>First name <input id=first></label><p><label>Last name <input></label><p><label>Email <input type=email></label>
    <p><label>Country <select><option>France<option>Japan<option>Peru</select></label>
    <p><label><input type=checkbox>I accept the terms</label><p><button>Create account</button></form>`,
  '/settings': `<h1>Notifications</h1>${times(12, (n) => `<div><label><input type=checkbox>Topic ${n}.</label></div>`)}
    <button onclick="${say("document.querySelectorAll(':checked').length + ' topics saved'")}">Save</button>`,
  '/shop': `<h1>Lamps</h1><div style="display: grid; grid-template-columns: repeat(4, 1fr)">${times(
    60,
    (
      n,
    ) => `<article><h3><a href=/lamp/${n}>Lamp ${n}</a></h3><p>A lamp for desk and bedside, ${20 + n} cm high.<p>$${9 + n}.90
      <button aria-label="Add lamp ${n} to cart" onclick="${say(`'Lamp ${n} is in your cart'`)}">Add</button></article>`,
  )}</div>`,
  '/orders': `<h1>Orders</h1><table><tr><th>Order<th>Items<th>Total<th>State<th>${times(
    100,
    (n) => `<tr><td>A-${1000 + n}<td>${(n % 5) + 1}<td>$${n * 7}<td>Open<td><button aria-label="Cancel A-${1000 + n}"
      onclick="sure.showModal(); order = 'A-${1000 + n}'">Cancel</button>`,
  )}</table><dialog id=sure><p>Cancel this order?<p><button onclick="sure.close(); ${say("order + ' is cancelled'")}">Yes, cancel</button></dialog>`,
};

const TYPES = { '.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript', '.svg': 'image/svg+xml' };

createServer(async ({ url }, response) => {
  const { pathname } = new URL(url, 'http://site');
  const page = `<!doctype html><title>${pathname.slice(1)}</title><style>nav li { display: inline; margin: 1em }
    output { position: fixed; top: 0; right: 0 }</style><nav><ul>${links('Shop Orders Settings Signup Help')}</ul></nav>
    <output></output><main>${PAGES[pathname]}</main><footer><ul>${links('About Careers Press Privacy Terms Contact')}</ul></footer>`;
  const body =
    pathname in PAGES ? page : await readFile(join(process.argv[2], pathname.replace('/manual', ''))).catch(() => {});
  response
    .writeHead(body ? 200 : 404, { 'content-type': `${TYPES[extname(pathname) || '.html']}; charset=utf-8` })
    .end(body);
}).listen(8000, '127.0.0.1', () => console.log('ready'));
