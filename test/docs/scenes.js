// For each page with examples: what they take for granted, and what they must have done. `js` and `sh` give the page's
// next example in that language.
import { expect, onTestFinished } from 'vitest';
import { SITE, serveSite } from '../support/browser.js';
import { sh as inside, openPage } from '../support/computer.js';
import { FIX } from '../support/forks.js';
import { startModel } from '../support/model-server.js';
import { APP, originsImage } from '../support/repositories.js';

const open = (host, botId = 'writer') => host.open(botId, 'ada');
const isPng = (bytes) => bytes.toString('latin1', 1, 4) === 'PNG';

async function recipeWithMake() {
  const setup = `cd /workspace/app && printf '.PHONY: test\\ntest:\\n\\t@node test/sum.js\\n' >Makefile && git add Makefile`;
  return {
    image: await originsImage(),
    repositories: [{ url: APP }],
    setup,
  };
}

async function openWithMake(host) {
  await host.client.computer.assign({ userId: 'ada', configuration: await recipeWithMake() });
  return open(host);
}

async function modelThatCalls(...calls) {
  const model = await startModel(function* () {
    yield calls;
  });
  onTestFinished(model.close);
  return model;
}

export const SCENES = {
  async 'README.md'({ project, js, sh }) {
    // These two run this test, and the demo, which has a test of its own.
    expect(sh()).toMatch(/^npm start .*\nnpm test .*\n$/);
    expect(await project.sh(sh())).toMatch(/hello\n$/);
    expect(isPng(project.read('desktop.png'))).toBe(true);
    expect(await project.js(js(), { shows: 'bytes.length' })).toBeGreaterThan(100);
  },

  async 'docs/agents.md'({ host, project, js }) {
    await project.js(js());
    expect(await inside(await open(host), 'cat by-mcp.txt')).toBe('hello');

    const given = { model: 'scripted' };
    const claude = await modelThatCalls({ name: 'bash', input: { command: 'echo $((6 * 7))' } });
    const toClaude = { ANTHROPIC_BASE_URL: claude.url, ANTHROPIC_API_KEY: 'scripted' };
    expect(await project.js(js(), { given, env: toClaude, shows: 'message.stop_reason' })).toBe('end_turn');
    expect(claude.requests[1].messages.at(-1).content[0].content).toBe('42\n');

    // More turns than the SDK allows by default.
    const gpt = await startModel(function* () {
      for (let turn = 0; turn < 25; turn++) yield [{ type: 'screenshot' }];
    });
    onTestFinished(gpt.close);
    const toGpt = { OPENAI_BASE_URL: `${gpt.url}/v1`, OPENAI_API_KEY: 'scripted' };
    expect(await project.js(js(), { given, env: toGpt, shows: 'response.output_text' })).toBe('Done.');
    expect(gpt.requests[1].input.at(-1).output.image_url).toMatch(/^data:image\/png/);

    const browsing = await startModel(function* () {});
    onTestFinished(browsing.close);
    const toBrowsing = { ...toGpt, OPENAI_BASE_URL: `${browsing.url}/v1` };
    await project.js(js(), { given, env: toBrowsing, shows: 'response.status' });
    expect(JSON.stringify(browsing.requests[0].tools)).toContain('read_page');
  },

  async 'docs/api.md'({ host, project, js, sh }) {
    await open(host);
    expect(JSON.parse(await project.sh(sh())).exitCode).toBe(0);
    project.write('video.mp4', Buffer.alloc(20_000_000));
    expect(JSON.parse(await project.sh(sh())).generation.size).toBe(20_000_000);
    await project.sh(sh());
    expect(JSON.parse(project.read('openapi.json')).paths).toHaveProperty(['/v1/exec.run']);
    await project.js(js());
    expect(isPng(project.read('screen.png'))).toBe(true);
  },

  async 'docs/applications.md'({ host, project, js }) {
    const bot = await open(host);
    await inside(bot, 'mousepad >/dev/null 2>&1 &');
    await expect.poll(async () => (await bot.window.list()).windows).toMatchObject([{ focused: true }]);
    expect(await project.js(js(), { shows: 'accessibilitySnapshot' })).toContain('"Save As');
  },

  async 'docs/browser.md'({ host, project, js, sh }) {
    await serveSite(await open(host));
    const onSite = js().replace('https://example.com/login', `${SITE}/email`);
    expect(await project.js(onSite, { shows: 'accessibilitySnapshot' })).toContain('Hello, ada@example.com');
    const imports = "import { chromium } from 'playwright-core';";
    const shows = '[page.url(), await browser.close()][0]';
    expect(await project.js(js(), { imports, given: { token: host.token }, shows })).toBe(`${SITE}/email`);
    expect(await project.sh(sh().replace('https://example.com/login', `${SITE}/email`))).toContain(
      'Hello, ada@example.com',
    );
  },

  async 'docs/checkpoints.md'({ host, project, sh }) {
    await open(host);
    expect(await project.sh(sh())).toContain('Before the upgrade');
  },

  async 'docs/doctor.md'({ host, project, sh }) {
    await open(host);
    expect(await project.sh(sh(), { COMPUTERD_STATE_DIR: host.stateDir })).toMatch(/ada.*ada/s);
  },

  async 'docs/fence.md'({ host, project, js }) {
    const evaluate = await openPage(await open(host), '<input autofocus>');
    await project.js(js(), { given: { code: '4711' } });
    await expect.poll(() => evaluate('document.activeElement.value')).toBe('4711');
    const token = await project.js(js(), { shows: 'token' });
    expect((await host.post('screen.capture', { userId: 'ada', botId: 'writer' }, { token })).status).toBe(200);
  },

  async 'docs/forks.md'({ host, project, js, sh }) {
    const bot = await openWithMake(host);
    project.write('task.md', 'Fix the sum.');
    project.write('notes.md', 'It subtracts.');
    const [suite, start, ...rest] = sh().split('\n');
    const [forkId] = (await project.sh(`${suite}\n${start}`)).match(/^fork-\w+/gm);
    const token = await project.js(js(), { given: { forkId }, shows: 'token' });
    await inside(await host.connect({ token }).open({ userId: 'ada', botId: 'coder', forkId }), FIX);
    await project.sh(rest.join('\n'));
    expect(await inside(bot, 'cat /workspace/app/sum.js')).toContain('a + b');

    expect(await project.sh(sh())).toMatch(/PASSED.*Signed by/s);
    const signed = JSON.parse(project.read('receipts.json')).receipts;
    const given = { signed, publicKey: (await project.sh('computerd fork key ada')).trim() };
    expect(await project.js(js(), { given, shows: 'verdict' })).toBe('incomplete-evidence');
  },

  async 'docs/input.md'({ host, project, js }) {
    const evaluate = await openPage(await open(host), '<textarea style="width: 90vw; height: 90vh"></textarea>');
    expect(await project.js(js(), { shows: 'changed' })).toBe(true);
    expect(await evaluate('document.activeElement.value')).toContain('Grüße 👋');
  },

  async 'docs/operating.md'({ project, sh }) {
    // These change a whole host. test/service runs them in a container, so here each command is only looked up.
    const commands = [...(sh() + sh()).matchAll(/^(?:sudo )?(computerd (?:service \w+|\w+))([^#\n]*)/gm)];
    expect(commands.length).toBeGreaterThan(5);
    for (const [, command, rest] of commands) {
      const help = await project.sh(`${command} --help`);
      for (const words of [`Usage: ${command}`, ...(rest.match(/--[\w-]+/g) ?? [])]) expect(help).toContain(words);
    }
  },

  async 'docs/image.md'({ project, sh }) {
    expect(await project.sh(sh())).toMatch(/hibernated.\nhello\n$/);
  },

  async 'docs/terminals.md'({ host, project, js, sh }) {
    expect(await project.js(js(), { shows: 'screen' })).toMatch(/>>> 6 \* 7\n42\n>>>$/);
    await project.sh(`echo 'touch ~/typed; exit' | ${sh()}`);
    await inside(await open(host), 'ls ~/typed');
  },

  async 'docs/network.md'({ host, project, js, sh }) {
    const printed = await project.sh(sh(), { GITHUB_TOKEN: 'some token' });
    expect(printed).toMatch(/^computerd_secret_\w+\ncomputerd refused example.com:443.*refused: not_listed/ms);
    const placeholder = await project.js(js(), { given: { value: 'some value' }, shows: 'placeholder' });
    expect(await inside(await open(host), 'echo $API_KEY')).toBe(placeholder);
  },

  async 'docs/previews.md'({ host, project, sh }) {
    await inside(await open(host, 'main'), 'touch report.pdf');
    expect(await project.sh(sh())).toMatch(/^http:.*\.localhost:\d+\/report\.pdf$/m);
  },

  async 'docs/processes.md'({ host, project, js, sh }) {
    expect(await project.sh(sh())).toMatch(/Serving HTTP.*ended by SIGTERM/s);
    await project.sh(`mkdir site; echo page >site/index.html\n${sh()}`);
    expect(project.read('copy/index.html').toString()).toBe('page\n');
    await project.js(js());
    expect((await (await open(host)).process.list()).processes).toMatchObject([{ processId: 'dev', alive: false }]);
    project.write('data.bin', 'data'.repeat(100_000));
    const imports = "import { createReadStream, createWriteStream } from 'node:fs';";
    await project.js(js(), { imports, before: "const out = createWriteStream('copy.bin');" });
    expect(project.read('copy.bin').equals(project.read('data.bin'))).toBe(true);
  },

  async 'docs/recipes.md'({ host, project, js, sh }) {
    project.write('recipe.json', JSON.stringify(await recipeWithMake()));
    expect(await project.sh(sh())).toContain(APP);
    await project.js(js(), { given: { token: 'secret' } });
    expect(await inside(await open(host), `git -C ${APP} log -1 --format='%an: %s' main`)).toBe('Writer: Fix');
  },

  async 'docs/replay.md'({ host, project, sh }) {
    await host.client.computer.assign({ userId: 'ada', configuration: { recording: true } });
    await inside(await open(host), 'echo recorded');
    expect(await project.sh(sh())).toMatch(/\$ echo recorded.*Deleted 1 steps/s);
    expect(project.read('replay.html').toString()).toContain('echo recorded');
  },

  async 'docs/runs.md'({ host, project, js, sh }) {
    const bot = await openWithMake(host);
    const runId = await project.js(js(), { shows: 'runId' });
    expect((await bot.run.list()).runs).toMatchObject([{ runId, status: 'failed' }]);
    expect(await project.sh(sh())).toContain('Fix the cart');
  },

  async 'docs/sdk.md'({ host, project, js }) {
    const bot = await openWithMake(host);
    expect(await project.js(js(), { shows: '[exitCode, Buffer.from(stdout).toString()]' })).toEqual([0, '2\n']);
    const before =
      'const paint = (bytes, x, y) => { console.log([bytes.length > 0, x, y].map(Number)); process.exit(); };';
    expect(await project.js(js(), { before })).toEqual([1, 0, 0]);
    await inside(bot, `printf 'all:\\n\\t@touch made\\n' >Makefile`);
    await project.js(js());
    expect(await inside(bot, 'ls made')).toBe('made');
    await project.sh('mkdir site; echo page >site/index.html');
    await bot.workspace.write({ root: { kind: 'bot-files' }, path: 'notes', text: 'kept' });
    expect(await project.js(js(), { shows: '[files, bytes]' })).toEqual([1, 4]);
    expect(await inside(bot, 'cat /workspace/site/index.html')).toBe('page');
  },

  async 'docs/store.md'({ host, project, sh }) {
    const root = { kind: 'user-files' };
    await host.client.workspace.write({ userId: 'ada', root, path: 'notes.txt', text: 'kept' });
    await project.sh(sh(), { COMPUTERD_STATE_DIR: host.stateDir });
    expect(await project.sh('cat {everyone,only-ada}/ada/roots/user-files/notes.txt')).toBe('keptkept');
  },

  async 'docs/usage.md'({ host, project, sh }) {
    await open(host);
    expect(await project.sh(sh())).toMatch(/^ada .*"runningMs":[1-9]/ms);
  },

  async 'docs/webhooks.md'({ project, sh }) {
    expect(await project.sh(`${sh()}echo $secret`)).toMatch(/help\.requested,run\.finished.*\nwhsec_/);
  },

  async 'docs/viewer.md'({ host, project, js, sh }) {
    const bot = await open(host);
    const asked = project.js(js(), { shows: 'outcome' });
    await expect.poll(async () => (await bot.computer.get()).helpRequests).toHaveLength(1);
    const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
    await bot.control.release({ leaseId });
    expect(await asked).toBe('handed-back');
    expect(await project.sh(sh())).toContain(host.url);
  },

  async 'docs/workspace.md'({ host, project, js, sh }) {
    expect(await project.js(js(), { shows: '[history, first]' })).toMatchObject([
      { entries: [{}, {}] },
      { status: 'ok' },
    ]);
    const bot = await open(host);
    await bot.workspace.write({
      root: { kind: 'bot-files' },
      path: 'notes.txt',
      text: 'a',
      expectedGenerationId: null,
    });
    await project.sh('mkdir reports; echo 1 >reports/first.txt');
    expect(await project.sh(sh())).toContain('reports/first.txt');
    expect(await project.js(js(), { shows: 'restored' })).toMatchObject({
      paths: { restored: expect.arrayContaining(['drafts/plan.md']) },
    });
    expect(await project.sh(sh())).toContain('restored 1 file and removed 0');
  },
};
