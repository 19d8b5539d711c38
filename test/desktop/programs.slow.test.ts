// Ordinary programs, each doing one real thing.
import { expect } from 'vitest';
import { browserOf, SITE, serveSite } from '../support/browser.js';
import { act, click, focusedWindow, key, sh, type } from '../support/computer.js';
import { contentOf } from '../support/desktop-tools.js';
import { applicationsImage } from '../support/engine.js';
import { test as base } from '../support/fixtures.js';
import { clickPanel } from '../support/panel.js';

const test = base.extend({
  host: async ({ sharedHost }, use) => use(await sharedHost({ computer: { image: await applicationsImage() } })),
});

const focused = async (bot) => (await bot.window.list()).windows.find((window) => window.focused);

test('Firefox runs the script of a page, in its sandbox', async ({ bot }) => {
  await sh(bot, `echo '<script>document.title = 6 * 7</script>' >page.html; firefox-esr page.html >/tmp/log 2>&1 &`);
  const titles = async () => (await bot.window.list()).windows.map(({ title }) => title).join();
  await expect.poll(titles, { timeout: 100_000 }).toMatch(/42 — Mozilla Firefox/);
  expect(
    await sh(
      bot,
      "cat /tmp/log; grep -h Seccomp_filters $(printf '/proc/%s/status ' $(pgrep -f 'contentproc.* tab$'))",
    ),
  ).toMatch(/^(?!.*fork\(\) failed).*Seccomp_filters:\s+2/s);
});

test('LibreOffice makes a PDF that poppler reads', async ({ bot }) => {
  const command =
    'echo "Quarterly words" >report.txt; soffice --headless --convert-to pdf report.txt >&2; pdftotext report.pdf -';
  expect(await sh(bot, command)).toBe('Quarterly words');
});

test('a Qt editor saves a file', async ({ bot }) => {
  await sh(bot, 'touch /workspace/qt.txt; featherpad /workspace/qt.txt >/dev/null 2>&1 &');
  await expect.poll(() => focused(bot)).toMatchObject({ title: expect.stringContaining('qt.txt') });
  await bot.input.act({ actions: [{ type: 'wait', milliseconds: 1 }], settle: true, capture: true });
  await act(bot, type('from Qt'), key('ctrl+s'));
  await expect.poll(() => contentOf(bot, '/workspace/qt.txt')).toContain('from Qt');
});

test('gdb stops at a breakpoint, with no complaint', async ({ bot }) => {
  const command = `cc -g -x c -o /tmp/p - <<<'int twice(int n) { return 2 * n; } int main() { return twice(21); }'
    gdb -batch -ex 'break twice' -ex run -ex 'print n' /tmp/p 2>&1`;
  const output = await sh(bot, command);
  expect(output).toContain('$1 = 21');
  expect(output).not.toContain('randomization');
});

test('a page draws with WebGL, in a sandboxed process', async ({ bot }) => {
  await serveSite(bot);
  const code = `(() => {
    const gl = document.createElement('canvas').getContext('webgl2'), pixel = new Uint8Array(4), program = gl.createProgram();
    const sources = ['void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 9.0; }', 'void main() { gl_FragColor = vec4(0, 1, 0, 1); }'];
    for (const [index, kind] of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].entries()) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, sources[index]); gl.compileShader(shader); gl.attachShader(program, shader);
    }
    gl.linkProgram(program); gl.useProgram(program); gl.drawArrays(gl.POINTS, 0, 1);
    gl.readPixels(150, 75, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return [...pixel];
  })()`;
  expect(await browserOf(bot).run(code)).toEqual([0, 255, 0, 255]);
  expect(await sh(bot, "grep Seccomp_filters /proc/$(pgrep -f -- '--type=gpu-proces[s]')/status")).toMatch(/\s2$/);
});

test("Enter in the browser's file chooser opens the file whose name was typed", async ({ bot }) => {
  const PAGE = `<title>Pick</title><input type=file style="width:99vw;height:99vh"
    onchange="document.title = files[0].name" oncancel="document.title = 'cancelled'">`;
  await sh(bot, 'echo "$PAGE" >page.html; touch ~/chosen.txt; chromium page.html', { env: { PAGE } });
  const choose = async (title) => {
    await focusedWindow(bot, `${title} - Chromium`);
    await bot.input.act({ actions: [{ type: 'wait', milliseconds: 1 }], settle: true, capture: true });
    await act(bot, click(600, 400));
    await focusedWindow(bot, 'Open File');
    await bot.input.act({ actions: [{ type: 'wait', milliseconds: 1 }], settle: { quietMs: 500 }, capture: true });
  };
  await choose('Pick');
  await bot.input.act({ actions: [type('/home/box/chosen.txt')], settle: { quietMs: 500 } });
  await act(bot, key('Enter'));
  await focusedWindow(bot, 'chosen.txt - Chromium');
});

test('a browser that the panel or a shell starts shows no bar above the page', async ({ host, bot }) => {
  await serveSite(bot);
  const height = async (one) => {
    await expect.poll(() => focused(one)).toMatchObject({ app: 'Chromium' });
    return browserOf(one).run('new Promise((resolve) => setTimeout(() => resolve(innerHeight), 1000))');
  };
  const [fromShell, fromPanel] = [await host.open('shell'), await host.open('panel')];
  await browserOf(bot).go('/');
  await sh(fromShell, `chromium ${SITE}`);
  await act(fromPanel, clickPanel('browser'));
  const expected = await height(bot);
  expect([await height(fromShell), await height(fromPanel)]).toEqual([expected, expected]);
});
