// Dialogs, settling and takeovers with real applications.
import { expect } from 'vitest';
import {
  act,
  click,
  focusedWindow,
  key,
  openPage,
  openTerminal,
  sh,
  startInside,
  text,
  type,
} from '../support/computer.js';
import { contentOf, middleOf, quietenOffice, showSecret, takeOver } from '../support/desktop-tools.js';
import { applicationsImage } from '../support/engine.js';
import { test as base, failure } from '../support/fixtures.js';

const test = base.extend({
  host: async ({ sharedHost }, use) => use(await sharedHost({ computer: { image: await applicationsImage() } })),
});

test("a real editor's warning is not answered by text, and ctrl+s and a name still save a file", async ({ bot }) => {
  await sh(bot, 'mousepad &');
  const focus = async () => (await bot.window.list()).windows.find(({ focused }) => focused);
  await expect.poll(focus).toBeDefined();
  await bot.screen.capture();
  await act(bot, type('work\n'), key('ctrl+s'));
  await focusedWindow(bot, 'Save As');
  await bot.input.act({ actions: [{ type: 'wait', milliseconds: 1 }], settle: true });
  await bot.input.act({ actions: [key('ctrl+a'), type('/workspace/note.txt')], settle: { quietMs: 300 } });
  await act(bot, key('Enter'));
  await expect.poll(() => contentOf(bot, '/workspace/note.txt')).toBe('work\n');

  await bot.input.act({ actions: [type('some')], capture: true });
  await expect
    .poll(
      async () => {
        await sh(bot, 'echo other >>/workspace/note.txt');
        return (await focus()).transientFor;
      },
      { interval: 500 },
    )
    .toBeDefined();
  expect(await failure(act(bot, type('more work\n')))).toMatchObject({
    reason: 'target_changed',
    message: expect.stringMatching(/dialog.*has come up/),
  });
});

test.for([
  ['GTK', 'mousepad'],
  ['Qt', 'featherpad -s'],
  ['LibreOffice', 'soffice --norestore --nologo --writer'],
])(
  "%s's question whether to save is not answered by the text that follows a shortcut",
  async ([, command], { bot }) => {
    await quietenOffice(bot);
    await sh(bot, `touch note.txt; ${command} note.txt &`);
    const focus = async () => (await bot.window.list()).windows.find(({ focused }) => focused);
    await expect.poll(async () => (await focus())?.title, { timeout: 60_000 }).toContain('note.txt');
    // LibreOffice does not count what is typed while it loads as a change.
    await bot.input.act({ actions: [click(...middleOf(await focus()))], settle: { quietMs: 1000, timeoutMs: 30_000 } });
    await bot.input.act({ actions: [type('work')], capture: { timeoutMs: 30_000 } });
    await act(bot, key('ctrl+q'));
    await expect.poll(async () => (await focus())?.transientFor).toBeDefined();
    expect(await failure(act(bot, type('more work\n')))).toMatchObject({ reason: 'target_changed' });
  },
);

test("LibreOffice's Save dialog is up when a busy Computer has settled, and gone after Enter", async ({ bot }) => {
  await quietenOffice(bot);
  await sh(bot, 'soffice --norestore --nologo --writer &');
  const title = async () => (await bot.window.list()).windows.find(({ focused }) => focused)?.title;
  await expect.poll(title, { timeout: 60_000 }).toContain('Writer');
  const settle = { timeoutMs: 30_000 };
  await bot.input.act({ actions: [type('a')], settle });
  await bot.process.launch({ processId: 'load', command: 'for _ in 1 2 3; do yes >/dev/null & done; wait' });
  for (let round = 0; round < 4; round++) {
    const { settled, changed } = await bot.input.act({ actions: [key('ctrl+s')], capture: settle });
    expect([settled, changed, await title()]).toEqual([true, true, expect.stringMatching(/^Save/)]);
    if (round < 3) await bot.input.act({ actions: [key('Escape')], settle });
  }
  await bot.input.act({ actions: [key('ctrl+a'), type('note')], settle: { ...settle, quietMs: 300 } });
  await bot.input.act({ actions: [key('Enter')], settle });
  expect(await title()).toMatch(/^note\.odt/);
  const saved = () => bot.workspace.stat({ root: { kind: 'user-documents' }, path: 'note.odt' });
  await expect.poll(saved).toMatchObject({ status: 'ok' });
});

test('a page that is always busy does not keep the screen from settling for good', async ({ bot }) => {
  await openPage(bot, `<script>new Worker(URL.createObjectURL(new Blob(['for (;;);'])))</script>`);
  await expect.poll(async () => (await bot.input.act({ actions: [key('a')], settle: true })).settled).toBe(true);
});

test('screen grabbers get no frame of a takeover, and work again after it', async ({ host, bot }) => {
  const other = await host.open('other');
  await startInside(bot, 'window', ['log', '/workspace/keys']);
  const env = { DISPLAY: await sh(bot, 'echo $DISPLAY') };
  const film = (file) =>
    `ffmpeg -v error -f x11grab -video_size 2x2 -framerate 50 -draw_mouse 0 -i $DISPLAY+640,400 -flush_packets 1 -pix_fmt rgb24 -f rawvideo ${file}`;
  const colours = async () => (await sh(other, 'od -An -v -tx1 -w3 /workspace/film | sort -u')).split(/\n */);
  const frames = async () => Number(await sh(other, 'stat -c %s /workspace/film 2>/dev/null || echo 0'));
  await other.process.launch({ processId: 'film', command: film('/workspace/film'), env });
  await expect.poll(frames).toBeGreaterThan(0);

  const person = await takeOver(bot);
  await showSecret(bot, person);
  expect(await other.process.inspect({ processId: 'film' })).toMatchObject({ alive: true, paused: true });
  for (const command of [
    'scrot shot',
    'xwd -root -silent -out shot',
    'xwd -name log -silent -out shot',
    film('shot'),
  ]) {
    const { timedOut, stderr } = await other.exec.run({ command, env, timeoutMs: 20_000 });
    expect([timedOut, text(stderr)], command).toEqual([false, expect.stringMatching(/error|fail/i)]);
    expect(await sh(other, 'cat shot* 2>/dev/null | wc -c; rm -f shot*', { strict: false })).toBe('0');
  }
  await person.act(key('F2'));
  await person.handBack();

  const before = await frames();
  await expect.poll(frames).toBeGreaterThan(before + 120);
  expect(await colours()).toEqual(['00 ff 00']);
  expect(await sh(other, 'scrot shot.png; head -c 4 shot.png | tail -c 3', { env })).toBe('PNG');
});

test.for([
  ['GTK', 'mousepad'],
  ['Qt', 'featherpad -s'],
  ['LibreOffice', 'soffice --norestore --nologo --writer'],
])('a %s editor works for a person, whether it was open or they open it', async ([, command], { bot }) => {
  const title = /note\.txt/;
  await quietenOffice(bot);
  const edit = async (person, path, word) => {
    await expect.poll(person.focus, { timeout: 60_000 }).toMatchObject({ title: expect.stringMatching(title) });
    const [x, y] = middleOf(await person.focus());
    const { leaseId } = person;
    await bot.input.act({ actions: [click(x, y)], leaseId, settle: { timeoutMs: 30_000, quietMs: 200 } });
    await person.act(type(word), key('ctrl+a'), key('ctrl+c'), key('End'), key('ctrl+v'));
    await bot.input.act({ actions: [key('End')], leaseId, settle: { timeoutMs: 30_000 } });
    await person.act(key('ctrl+s'));
    await expect.poll(() => contentOf(bot, path)).toContain(word + word);
    await person.act(key('ctrl+q'));
    await expect.poll(person.windows).toHaveLength(1);
  };
  await openTerminal(bot, 'bash --norc', 'terminal');
  await sh(bot, `mkdir a b; touch a/note.txt b/note.txt; ${command} a/note.txt &`);
  await expect.poll(async () => (await bot.window.list()).windows[0].title, { timeout: 60_000 }).toMatch(title);

  const person = await takeOver(bot);
  await edit(person, 'a/note.txt', '1ü2');
  await expect.poll(() => person.sh('pgrep -c "soffice.bin|mousepad|featherpad" || true')).toBe('0');
  await person.act(type(`${command} b/note.txt\n`));
  await edit(person, 'b/note.txt', '3ö4');
});
