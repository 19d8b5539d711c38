import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { act, click, key, openPage, sh, type } from '../support/computer.js';
import { dispose, failure } from '../support/fixtures.js';
import { Host } from '../support/host.js';
import { crop, decode } from '../support/pixels.js';
import { daemonProxy } from '../support/proxies.js';

const PAGE = `<title>Formular</title><style>body * { position: absolute; width: 280px; height: 180px }</style>
<textarea id="first" style="left: 0; top: 0" spellcheck="false"></textarea>
<textarea id="second" style="left: 300px; top: 0" spellcheck="false"></textarea>
<div id="source" draggable="true" style="left: 0; top: 200px; background: gold"></div>
<div id="zone" style="left: 300px; top: 200px; background: teal"></div>
<div id="pane" style="left: 0; top: 400px; overflow: scroll"><p style="width: 3000px; height: 3000px"></p></div>
<div id="lamp" style="left: 300px; top: 400px; background: #000"></div>
<script>
  let log = [];
  let swallow = false;
  const all = (type) => log.filter((event) => event.type === type);
  for (const type of ['keydown', 'keyup', 'mousedown', 'mouseup', 'dblclick', 'drop']) {
    addEventListener(type, (event) => {
      const { key, button, buttons, shiftKey, ctrlKey, repeat } = event;
      log.push({ type, key, button, buttons, shiftKey, ctrlKey, repeat });
      if (swallow || type === 'drop') event.preventDefault();
    });
  }
  addEventListener('contextmenu', (event) => event.preventDefault());
  source.ondragstart = (event) => event.dataTransfer.setData('text/plain', 'load');
  zone.ondragover = (event) => event.preventDefault();
  lamp.onclick = () => { lamp.style.background = '#00f'; };
</script>`;

const CJK = Array.from({ length: 300 }, (_, index) => String.fromCodePoint(0x4e00 + index * 7)).join('');
const ASCII = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index)).join('');

let host;
let bot;
let page;
const shows = (code) => expect.poll(() => page(code));

beforeAll(async () => {
  host = await new Host().start();
  bot = await host.open();
  page = await openPage(bot, PAGE);
});
afterAll(() => dispose(host));
beforeEach(async () => {
  await bot.input.act({ actions: [click(100, 100)], capture: true });
  await page("first.value = second.value = ''; log = []; swallow = false");
});

test.for([0, 3])('any text arrives exactly, with %i processes hogging the CPU', async (hogs) => {
  const wanted = `${CJK}👩‍💻🇯🇵${ASCII}ÀéßÑ€İıΩжع e\u0301\u00a0\u00ad`;
  await bot.clipboard.write({ text: 'untouched' });
  await bot.process.launch({ processId: 'hogs', command: `for i in $(seq ${hogs}); do yes >/dev/null & done; wait` });
  await act(bot, type(wanted)).finally(() => bot.process.stop({ processId: 'hogs' }));
  await shows('first.value').toBe(wanted);
  expect(await bot.clipboard.read()).toEqual({ text: 'untouched' });
});

test('single characters that the layout lacks arrive too, as text and as keys', async () => {
  const characters = [...'一二é👋Ж'];
  for (const character of characters) await act(bot, type(character));
  await shows('first.value').toBe(characters.join(''));
  expect(await page("all('keydown').slice(0, 3).map(({ key }) => key)")).toEqual(characters.slice(0, 3));
});

test('line ends make lines, a tab moves on, and Caps Lock changes nothing', async () => {
  await act(bot, key('CapsLock'), type('a\nb\r\nC x\ty'), key('CapsLock'), key('z'));
  await shows('[first.value, second.value]').toEqual(['a\nb\nC x', 'yz']);
});

test.for([
  [type('ring\x07'), 'actions[1].text: the control character U+0007'],
  [key('ctrl+Nope'), 'actions[1].keys: "Nope" is not a key'],
  [click(1280, 10), 'actions[1]: (1280, 10) is off the 1280x800 screen'],
  [click(10, 10, { button: 'thumb' }), 'actions[1].button: '],
  [click(10, 10, { modifiers: ['nope'] }), 'actions[1].modifiers: '],
  [
    {
      type: 'drag',
      path: [
        { x: 1, y: 1 },
        { x: -1, y: 1 },
      ],
    },
    'actions[1].path[1]: ',
  ],
])('a batch with %j is refused whole', async ([action, message]) => {
  expect(await failure(act(bot, type('early'), action))).toMatchObject({
    code: 'invalid-request',
    message: expect.stringContaining(message),
  });
  await act(bot, type('x'));
  await shows("all('keydown').map(({ key }) => key)").toEqual(['x']);
});

test('each key name is one press, with no added Shift', async () => {
  await page('swallow = true');
  await act(bot, ...['Enter', 'ENTER', 'Return', 'Esc', 'ArrowDown', 'Page_Down', 'cmd', 'CTRL+A', 'ctrl++'].map(key), {
    ...key('q'),
    repeat: 3,
  });
  await shows("all('keydown').map(({ key, shiftKey }) => (shiftKey ? 'Shift+' : '') + key).join()").toBe(
    'Enter,Enter,Enter,Escape,ArrowDown,PageDown,Meta,Control,a,Control,+,q,q,q',
  );
});

test('a held key repeats', async () => {
  await act(bot, { ...key('h'), holdMs: 1200 });
  await shows("all('keyup').length").toBe(1);
  expect(await page('first.value')).toMatch(/^hh+$/);
});

test('cancelled typing stops, says how far it got, and leaves no key down', async () => {
  const controller = new AbortController();
  // What the test before has left must be off the screen, or its going would be taken for typing.
  await page('(async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); })()');
  await bot.input.act({ actions: [key('End')], settle: true });
  const frames = bot.screen.watch();
  await frames.next();
  const typing = failure(
    bot.input.act({ actions: [key('End'), type('Ab'.repeat(2500))] }, { signal: controller.signal }),
  );
  // The page is too busy to be asked, but typing shows as more than a caret.
  for await (const { rectangles } of frames) if (rectangles.some(({ width }) => width > 20)) break;
  controller.abort();
  const { code, progress, message } = await typing;
  expect([code, progress.actions]).toEqual(['aborted', 1]);
  expect(progress.characters).toBeLessThan(5000);
  expect(message).toContain(`${progress.characters} characters`);
  await act(bot, type('-abc'));
  await shows('first.value').toBe(`${'Ab'.repeat(2500).slice(0, progress.characters)}-abc`);
  await shows("all('keydown').length - all('keyup').length").toBe(0);
});

test('a client that holds Ctrl and a button and then drops its socket leaves neither down', async () => {
  const proxy = await daemonProxy(host.url);
  const actions = [{ type: 'mouseDown' }, { ...key('ctrl'), holdMs: 60_000 }];
  const client = host.connect({ url: proxy.url });
  const holding = failure(client.input.act({ userId: 'user', botId: 'bot', actions }));
  await shows("all('keydown').length").toBeGreaterThan(0);
  proxy.cut();
  client.close();
  await holding;
  await act(bot, type('abc'));
  await shows("[first.value, all('mouseup').length]").toEqual(['abc', 1]);
});

test('a drag drops exactly once', async () => {
  await act(bot, {
    type: 'drag',
    path: [
      { x: 100, y: 300 },
      { x: 450, y: 300 },
    ],
  });
  await shows("all('drop').length").toBe(1);
  await act(bot, click(100, 100), type('.'));
  await shows("[first.value, all('drop').length]").toEqual(['.', 1]);
});

test('buttons, counts, modifiers, and presses that span calls', async () => {
  await page('swallow = true');
  await act(
    bot,
    click(800, 100, { button: 'middle' }),
    click(800, 200, { button: 'right' }),
    click(800, 300, { count: 2, modifiers: ['shift'] }),
  );
  await act(bot, { type: 'move', x: 900, y: 500 }, { type: 'mouseDown' });
  await shows("all('mousedown').map(({ button, shiftKey }) => [button, shiftKey])").toEqual([
    [1, false],
    [2, false],
    [0, true],
    [0, true],
    [0, false],
  ]);
  expect(await page("[all('dblclick').length, all('mouseup').length]")).toEqual([1, 4]);
  await act(bot, { type: 'mouseUp' });
  await shows("all('mouseup').length").toBe(5);
  expect(await bot.input.pointer()).toEqual({ x: 900, y: 500 });
});

test('scrolling right moves only scrollLeft', async () => {
  await bot.input.act({ actions: [{ type: 'scroll', x: 100, y: 500, dx: 3 }], capture: true });
  await shows('[pane.scrollLeft > 0, pane.scrollTop]').toEqual([true, 0]);
  await act(bot, { type: 'scroll', x: 100, y: 500, dy: 2 });
  await shows('pane.scrollTop > 0').toBe(true);
});

test('a settled capture shows the effect, and a blinking caret is no change', async () => {
  // An answer that has come to rest stays at rest however long it is watched.
  const patient = { quietMs: 700, timeoutMs: 20_000 };
  expect(await bot.input.act({ actions: [{ type: 'wait', milliseconds: 0 }], capture: patient })).toMatchObject({
    changed: false,
    settled: true,
  });

  const { capture, ...result } = await bot.input.act({ actions: [click(400, 500)], capture: patient });
  expect(result).toMatchObject({ actionsRun: 1, changed: true, settled: true, revision: capture.revision });
  expect(crop(await decode(capture.bytes), { x: 400, y: 500, width: 1, height: 1 }).toString('hex')).toBe('0000ff');

  await page(
    'window.blink = setInterval(() => { lamp.style.background = "hsl(" + Math.random() * 360 + " 99% 50%)"; }, 10)',
  );
  const restless = await bot.input.act({
    actions: [click(800, 700)],
    capture: { quietMs: 900, timeoutMs: 1000, format: 'jpeg' },
  });
  await page('clearInterval(blink)');
  expect(restless).toMatchObject({ changed: true, settled: false, capture: { mediaType: 'image/jpeg' } });
});

test.for([1, 40_000])('the clipboard works both ways, with %i lines', async (lines) => {
  const text = 'Grüße 你好 👋 and more\n'.repeat(lines);
  await page(
    'first.onpaste = (event) => { event.preventDefault(); window.pasted = event.clipboardData.getData("text") }',
  );
  await page(
    'document.oncopy = (event) => { event.preventDefault(); event.clipboardData.setData("text/plain", pasted + "!") }',
  );
  await bot.clipboard.write({ text });
  await act(bot, key('ctrl+v'));
  await shows('window.pasted?.length').toBe(text.length);
  await act(bot, key('ctrl+c'));
  await expect.poll(async () => (await bot.clipboard.read()).text === `${text}!`).toBe(true);
});

test('the app guard matches the class, whatever the language of the title', async () => {
  await bot.input.act({ actions: [type('a')], app: 'chromium' });
  await bot.input.act({ actions: [type('b')], app: 'FORMULAR' });
  expect(await failure(bot.input.act({ actions: [type('c')], app: 'xterm' }))).toMatchObject({
    code: 'target-mismatch',
    progress: { actions: 0 },
  });
  await act(bot, type('d'));
  await shows('first.value').toBe('abd');
  expect(await sh(bot, 'echo $DISPLAY')).toBe(bot.tenant.display);
});
