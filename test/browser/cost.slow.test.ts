import { countTokens } from 'gpt-tokenizer';
import { expect } from 'vitest';
import { SITE } from '../support/browser.js';
import { startInside } from '../support/computer.js';
import { NODE_MANUAL, nodeManualImage } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { connect, overHttp } from '../support/mcp.js';

test("on Node's page about fs, each action's answer shows where the page is, in under 2,000 tokens", async ({
  sharedHost,
}) => {
  const host = await sharedHost({ computer: { image: await nodeManualImage() } });
  await startInside(await host.open(), 'shop', [NODE_MANUAL]);
  const { use } = await connect(overHttp(host));
  for (const [action, shown] of [
    [{ type: 'navigate', url: `${SITE}/manual/fs.html` }, 'File system'],
    [{ type: 'snapshot', find: 'fs.mkdtempSync(' }, 'link "fs.mkdtempSync('],
    [{ type: 'scroll', role: 'heading', name: 'fs.mkdtempSync(' }, 'Returns the created directory path'],
    [{ type: 'text', role: 'heading', name: 'fs.mkdtempSync(' }, 'fs.mkdtempSync(prefix'],
    [{ type: 'scroll', dy: 3000 }, 'fs.readSync('],
    [{ type: 'press', key: 'End' }, 'On Windows, opening an existing hidden file'],
    [{ type: 'click', role: 'link', name: 'Path', exact: true }, 'path.html'],
  ]) {
    const { words } = await use('browser', { actions: [action], timeoutMs: 30_000 });
    expect(words).toContain(shown);
    expect(countTokens(words), action.type).toBeLessThan(2000);
  }
});
