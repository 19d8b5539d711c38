import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { engineHost } from '../support/engine.js';
import { failure } from '../support/fixtures.js';
import { button } from '../support/person.js';
import { engineOnPort } from '../support/proxies.js';
import { UNWATCHED } from '../support/workspace.js';
import { dashboardLinkOf, openTab, takeOver, test, until } from './fixtures.js';

test('whoever signs in next does not get the links of the person before', async ({ host, person }) => {
  await host.open();
  const page = await person.open((await dashboardLinkOf(host)).url);
  const view = async () => {
    const [tab] = await Promise.all([page.waitForEvent('popup'), button(page, 'View bot').click()]);
    await tab.waitForURL(/view#/);
    return tab.url();
  };
  const links = [await view()];
  await page.goto((await dashboardLinkOf(host)).url);
  await page.waitForURL(`${host.url}/`);
  links.push(await view());
  await button(page, 'Sign out').click();
  await page.getByLabel('token').waitFor();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  expect(links[1]).not.toBe(links[0]);
});

const cardOf = (page, name) => page.getByRole('article', { name, exact: true });
const openAll = async (host, person) => person.open((await dashboardLinkOf(host)).url);

test('what has failed shows with its cause, in the doctor too, until it works', async ({ host, person }) => {
  const assign = (userId, configuration) => host.client.computer.assign({ userId, configuration });
  const recipes = {
    setup: [{ setup: "echo 'E: no libfoo'; exit 3" }, /recipe has failed.*ended with 3: E: no libfoo/],
    clone: [
      { repositories: [{ url: 'file:///no/such.git' }] },
      /recipe has failed.*no\/such.git could not be checked out/,
    ],
    image: [{ image: 'computerd-none:1' }, /does not start.*computerd-none:1 is not on this engine/],
  };
  for (const [userId, [recipe]] of Object.entries(recipes))
    await assign(userId, recipe).then(() => failure(host.open('bot', userId)));
  const rebuilt = await host.open('bot', 'rebuilt');
  await rebuilt.computer
    .reprovision({ key: 'one', configuration: { setup: 'echo E: no libbar; false' } })
    .catch(() => {});
  await host.open('bot', 'all well');
  await host.client.computer.hibernate({ userId: 'setup' });
  await host.crashAndRestart();

  const page = await openAll(host, person);
  for (const [userId, [, cause]] of Object.entries({ ...recipes, rebuilt: [{}, /reprovision failed.*E: no libbar/] })) {
    await expect.poll(() => cardOf(page, userId).textContent()).toMatch(cause);
    const failed = (await host.client.computer.doctor({ userId })).checks.filter(({ status }) => status === 'fail');
    expect(failed.map(({ detail }) => detail)).toEqual([
      expect.stringMatching(cause.source.split('.*')[1].replace('\\', '')),
    ]);
  }
  expect(await page.locator('article .pill').allTextContents()).toEqual([
    'failing',
    'failing',
    'running',
    'failing',
    'running',
  ]);
  await page.getByRole('button', { name: 'Need attention 4' }).click();
  expect(await page.getByRole('article').count()).toBe(4);

  for (const userId of ['setup', 'clone', 'image', 'rebuilt'])
    await assign(userId, {}).then(() => host.open('bot', userId));
  await page.getByText('No Computer matches').waitFor();
});

test("a crash's cause stays, unstored files are named, and an engine that is down is no `running`", async ({
  startHost,
  person,
}) => {
  const engine = await engineOnPort(engineHost);
  const host = await startHost({ providers: [{ id: 'docker', host: engine.host }] });
  const [bot, stuck] = [await host.open(), await host.open('bot', 'stuck')];
  await (await host.container()).kill();
  await expect.poll(() => sh(bot, 'echo back').catch(() => {})).toBe('back');
  await sh(stuck, 'touch closed; chmod 0 closed');
  await stuck.computer.hibernate({ force: true });
  const page = await openAll(host, person);
  await expect.poll(() => cardOf(page, 'user').textContent()).toMatch(/running.*It has crashed.*exited with 137/);
  expect(await cardOf(page, 'stuck').textContent()).toMatch(/Not all stored.*closed/);
  expect((await stuck.computer.doctor()).checks).toContainEqual({
    name: 'sync',
    status: 'fail',
    detail: expect.stringContaining('closed'),
  });

  const { port } = engine.server.address();
  engine.server.close();
  engine.cut();
  try {
    await cardOf(page, 'user').getByText('out of reach').waitFor({ timeout: 60_000 });
    for (const name of ['user', 'stuck']) {
      await button(cardOf(page, name), 'Rebind').click();
      await button(page.getByRole('dialog'), 'Rebind').click();
    }
    const { hint } = await failure(stuck.computer.rebind());
    await expect.poll(() => page.locator('.toast').count()).toBe(2);
    expect((await page.locator('.toast').allTextContents()).sort()).toEqual(
      ['stuck', 'user'].map((name) => expect.stringMatching(`^Rebind ${name} failed. .*engine`)),
    );
    expect(await page.locator('.toast').last().textContent()).toContain(hint);
  } finally {
    engine.server.listen(port, '127.0.0.1');
  }
});

test('a release ends only the takeover that was shown, and a stop says who is in control', async ({ host, person }) => {
  const bot = await host.client.open({ ...host.ids, startDesktop: false });
  await host.client.control.request({
    userId: host.userId,
    botId: 'new',
    reason: 'A code',
    timeoutMs: 100_000,
    wait: false,
  });
  for (const ownerId of ['ada', 'grace'])
    await host.client.control.acquire({
      userId: host.userId,
      botId: `${ownerId}'s`,
      scope: 'bot',
      ownerId,
      holder: 'human',
      ttlMs: 100_000,
    });
  const page = await openAll(host, person);
  await button(page, 'Hibernate').click();
  await page.getByRole('dialog').getByText("grace is in control of the desktop of grace's").waitFor();
  await button(page, 'Cancel').click();
  await button(page, 'Release').first().dblclick();
  await button(page.getByRole('dialog'), 'Release').dblclick();
  await expect.poll(() => button(page, 'Release').count()).toBe(1);
  expect((await bot.computer.get()).leases).toMatchObject([{ ownerId: 'grace' }]);

  await page.evaluate(() => Object.defineProperty(document, 'hidden', { value: true, configurable: true }));
  for (const [count, botId] of ['second', 'third'].entries()) {
    await host.client.control.request({ userId: host.userId, botId, reason: 'More', timeoutMs: 100_000, wait: false });
    await expect.poll(() => page.title()).toBe(`(${count + 2}) Help wanted · computerd`);
  }
  await page.evaluate(() => delete document.hidden);

  const [viewer] = await Promise.all([page.waitForEvent('popup'), button(page, 'Help new').click()]);
  await until(viewer, 'The Bot is in control');
  await takeOver(viewer);
});

test('among many Users, ids keep their ends, and only those that change are listed again', {
  tags: ['own-daemon'],
}, async ({ host, person }) => {
  const userIds = Array.from({ length: 60 }, (_, index) => `${'organisation-'.repeat(8)}${index}`);
  for (const userId of userIds) await host.client.computer.assign({ userId });
  const page = await openAll(host, person);
  const card = cardOf(page, userIds[17]);
  const [end, whole] = [await card.locator('h2 bdi').last().boundingBox(), await card.boundingBox()];
  expect([await card.locator('h2 bdi').last().textContent(), end.x + end.width < whole.x + whole.width]).toEqual([
    expect.stringMatching(/-17$/),
    true,
  ]);

  const listed = [];
  const devtools = await page.context().newCDPSession(page);
  devtools.on('Network.webSocketFrameReceived', ({ response }) =>
    listed.push(...(response.payloadData.match(/organisation-\d+/g) ?? [])),
  );
  await devtools.send('Network.enable');
  await host.open('bot', userIds[59]);
  await expect.poll(() => page.getByRole('article').first().textContent()).toMatch(/-59running/);
  await host.client.computer.destroy({ userId: userIds[59], purge: true });
  await cardOf(page, userIds[59]).waitFor({ state: 'detached' });
  expect([...new Set(listed)]).toEqual(['organisation-59']);
});

test("a Computer's page has its runs, files, processes, a terminal and the network log", async ({
  host,
  bot,
  person,
}) => {
  const page = await openTab(host, person, 'history');
  const open = (name) => page.getByRole('link', { name, exact: true }).click();
  const region = (name) => page.getByRole('region', { name });
  const runs = [];
  for (let count = 0; count < 13; count++) runs.push(await bot.run.start({ mode: 'read', label: `run ${count}` }));
  await bot.run.finish({ runId: runs[0].run.runId, outcome: 'failed', reason: 'The tests are red' });
  await region('Ended runs').getByText('The tests are red').waitFor();
  await expect.poll(() => region('Active runs').getByRole('listitem').count()).toBe(12);

  const root = { kind: 'bot-files' };
  for (const words of ['first', 'second']) await bot.workspace.write({ root, path: 'notes.txt', text: words });
  await sh(bot, 'curl -s https://example.test');
  await bot.computer.hibernate();
  await open('Files');
  await button(page, 'Versions of notes.txt').click();
  await expect.poll(() => button(region('Versions'), 'Download notes.txt').count()).toBe(2);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(region('Versions'), 'Download notes.txt').last().click(),
  ]);
  expect([download.suggestedFilename(), await text(await download.createReadStream())]).toEqual(['notes.txt', 'first']);
  await open('Network');
  await region('Through the gateway').getByText('example.test:443').waitFor();
  expect((await bot.computer.get()).state).toBe('hibernated');

  await open('Terminal');
  await button(page, 'Open a terminal').click();
  await page.locator('.xterm-rows').getByText('$').first().waitFor();
  await page.keyboard.type('echo "$(cat notes.txt) $((6 * 7))"\n');
  await page.locator('.xterm-rows').getByText('second 42').waitFor();

  await bot.process.launch({ processId: 'server', command: 'echo "<b>up</b>"; sleep 300' });
  await open('Processes');
  await button(page, 'Output of server').click();
  await page.getByText('<b>up</b>').waitFor();
  await button(page, 'Stop server').click();
  await button(page.getByRole('dialog'), 'Stop').click();
  await page.getByText('SIGTERM').waitFor();
});

test('a conflict is shown, and resolved from the page', async ({ sharedHost, person }) => {
  const host = await sharedHost(UNWATCHED);
  const bot = await host.open();
  await sh(bot, 'echo by the shell >plan.txt');
  await bot.workspace.write({ root: { kind: 'bot-files' }, path: 'plan.txt', text: 'by the backend' });
  await bot.sync.reconcile();
  const page = await openTab(host, person, 'files');
  await button(page, "Use the Computer's plan.txt").click();
  await page.getByRole('region', { name: 'Conflicts' }).waitFor({ state: 'detached' });
  expect(await sh(bot, 'cat plan.txt')).toBe('by the shell');
});

test('usage is shown for all Users and for one, in the period that is chosen', { tags: ['own-daemon'] }, async ({
  host,
  bot,
  person,
}) => {
  for (let count = 0; count < 9; count++)
    await host.client.workspace.write({ userId: '<b>', root: { kind: 'user-files' }, path: 'file', text: '' });
  await sh(bot, 'true');
  const page = await person.open((await dashboardLinkOf(host)).url);
  await page.getByRole('link', { name: 'Usage' }).click();
  const users = () => page.locator('tbody td:first-child').allTextContents();
  await expect.poll(users).toEqual(['user', '<b>']);
  await button(page, 'Calls').click();
  await expect.poll(users).toEqual(['<b>', 'user']);
  expect(await page.locator('tbody td:last-child').first().textContent()).toBe('9');
  await page.getByLabel('From').fill('2020-01-01');
  await page.getByLabel('Through').fill('2020-01-31');
  await page.getByText('Nothing was used in that time.').waitFor();
  const own = await openTab(host, person, 'usage');
  await expect.poll(() => own.locator('tbody tr').allTextContents()).toEqual([expect.stringMatching(/^user\d+\.\d s/)]);
});
