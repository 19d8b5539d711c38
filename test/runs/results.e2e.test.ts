import { expect } from 'vitest';
import { sh, stateOf } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { APP, commitAll, LIBRARY, openWith } from '../support/repositories.js';

const write = async (bot, more) => (await bot.run.start({ mode: 'write', ...more })).run;
const changedIn = ({ diff }) => [...diff.matchAll(/^diff --git a\/(.*) b\//gm)].map(([, path]) => path);

/** Dependencies as installers leave them, with the checkout's own path inside. */
const SETUP = `cd /workspace/app; printf 'node_modules\\n.venv/\\n*.log\\n' >>.gitignore; touch 'test/a b.log'
  mkdir -p node_modules/left; echo 'module.exports = "shared"' >node_modules/left/index.js; ln -s $PWD/test node_modules/linked
  mkdir source; echo 'WHERE = "shared"' >source/own.py
  python -m venv --without-pip .venv; echo $PWD/source >$(echo .venv/lib/*/site-packages)/own.pth
  printf '#!%s\\nimport own, sys\\nprint(own.WHERE, sys.prefix)\\n' $PWD/.venv/bin/python >.venv/bin/tool; chmod +x .venv/bin/tool`;

test("a run has the setup's dependencies, and what it does to them stays in it", async ({ host }) => {
  const bot = await openWith(host, { setup: SETUP });
  const [one, two] = [await write(bot), await write(bot)];
  const LOOK = `node -p 'require("left")'; .venv/bin/tool; readlink node_modules/linked; ls test/*.log`;
  const seen = (word, top) => `${word}\n${word} ${top}/app/.venv\n${top}/app/test\ntest/a b.log`;
  await sh(bot, `echo 'module.exports = "mine"' >node_modules/left/index.js; echo 'WHERE = "mine"' >source/own.py`, {
    runId: one.runId,
  });
  expect(await sh(bot, LOOK, { runId: one.runId })).toBe(seen('mine', one.workspaceDir));
  expect(await sh(bot, LOOK, { runId: two.runId })).toBe(seen('shared', two.workspaceDir));
  expect(await sh(bot, LOOK)).toBe(seen('shared', '/workspace'));
  await sh(bot, 'test ! -e node_modules', { runId: (await write(bot, { ignoredFiles: false })).runId });
});

test('no copy leads back to a shared checkout, or gets into the diff', async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP }, { url: LIBRARY }] });
  await sh(
    bot,
    `cd app; echo '.env*' >>.gitignore; echo KEY=1 >'.env [a]'; mkdir -p ignored/build; touch ignored/{kept,build/CMakeCache.txt}
    git worktree add -q ignored/feature next; ln -s /workspace/library ignored/library`,
  );
  const { runId, workspaceDir } = await write(bot);
  const seen = await sh(bot, 'cd app; cat .env*; ls ignored; readlink ignored/library; : >.gitignore', { runId });
  expect(seen.split('\n')).toEqual(['KEY=1', 'kept', 'library', `${workspaceDir}/library`]);
  expect(changedIn(await bot.run.diff({ runId }))).toEqual(['app/.gitignore']);
});

test('the diff is all that the run has changed, and the receipt has where it ended', async ({ host }) => {
  const bot = await openWith(host);
  await sh(bot, 'echo before >draft');
  const { runId, workspaceDir } = await write(bot);
  expect(await bot.run.diff({ runId })).toEqual({ diff: '', truncated: false });
  await sh(bot, 'echo committed >version', { runId });
  const headSha = await commitAll(bot, { runId });
  await sh(bot, "printf '\\0\\377' >binary; printf 'na\\357ve' >latin; rm sum.js; mkdir ignored; touch ignored/a", {
    runId,
  });
  const status = await sh(bot, 'git status --porcelain', { runId });
  const live = await bot.run.diff({ runId });
  expect(changedIn(live)).toEqual(['binary', 'latin', 'sum.js', 'version']);

  await bot.computer.hibernate();
  const [first, second] = await Promise.allSettled([
    bot.run.finish({ runId }),
    bot.run.finish({ runId, outcome: 'failed' }),
  ]);
  expect([first.value.run.status, second.reason.code]).toEqual(['finished', 'conflict']);
  const [final] = (await bot.run.receipt({ runId })).finalSnapshot;
  expect(final).toMatchObject({ name: 'app', headSha });
  const cwd = `${workspaceDir}/app`;
  expect(await sh(bot, 'git status --porcelain; echo late >version; git gc -q --prune=now', { cwd })).toBe(status);
  expect(await sh(bot, `git diff --name-only ${headSha} ${final.snapshotSha}`)).toBe('binary\nlatin\nsum.js');
  expect((await host.cli(['run', 'diff', host.userId, runId])).stdout).toBe(live.diff);
  expect((await host.cli(['run', 'receipt', host.userId, runId])).stdout).toMatch(
    new RegExp(`app ended at +${headSha}\n +${final.snapshotSha} has its files`),
  );
  await sh(bot, `git apply && cmp binary ${cwd}/binary && cmp latin ${cwd}/latin && test ! -e sum.js`, {
    stdin: live.diff,
  });
  await bot.run.prune({ runId });
  expect((await failure(bot.run.diff({ runId }))).message).toContain('have been deleted');
});

test('the diff names each repository and reaches into submodules, and a long one is cut', async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP }, { url: LIBRARY }] });
  await sh(
    bot,
    `cd app; git -c protocol.file.allow=always submodule add -q ${LIBRARY} inner; echo before >inner/draft`,
  );
  const { runId } = await write(bot);
  await sh(bot, 'echo new | tee app/inner/version >library/version', { runId });
  expect(changedIn(await bot.run.diff({ runId }))).toEqual(['app/inner/version', 'library/version']);
  await sh(bot, 'seq 300000 >library/long', { runId });
  const { diff, truncated } = await bot.run.diff({ runId });
  expect([truncated, diff.at(-1), diff.length > 1_000_000]).toEqual([true, '\n', true]);
  const reading = (await bot.run.start({ mode: 'read' })).run;
  expect(await failure(bot.run.diff({ runId: reading.runId }))).toMatchObject({ code: 'conflict' });
});

test('a run ends even if its worktree is gone, and wakes nothing during a drain', async ({ host }) => {
  const bot = await openWith(host);
  const [wrecked, drained] = [await write(bot), await write(bot)];
  await sh(bot, `rm -rf ${wrecked.workspaceDir}/app`);
  expect((await failure(bot.run.diff({ runId: wrecked.runId }))).message).toContain('no longer a git worktree');
  await bot.run.finish({ runId: wrecked.runId });
  expect((await bot.run.receipt({ runId: wrecked.runId })).finalSnapshot).toBeUndefined();
  await host.client.daemon.drain({ graceMs: 0 });
  expect((await bot.run.finish({ runId: drained.runId })).run.status).toBe('finished');
  expect(await stateOf(bot)).toBe('hibernated');
});
