// Counts the tokens that a scripted model writes and reads for fixed tasks, with our MCP server and with Playwright's.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { countTokens } from 'gpt-tokenizer';
import { SITE } from '../support/browser.js';
import { startInside } from '../support/computer.js';
import { NODE_MANUAL, nodeManualImage } from '../support/engine.js';
import { Host } from '../support/host.js';

const topics = Array.from({ length: 12 }, (_, index) => ['checkbox', `Topic ${index + 1}.`, 'true']);

/** A step opens a page, fills fields, clicks, or must see some words. */
const TASKS = {
  'sign up': [
    { open: '/signup' },
    {
      fields: [
        ['textbox', 'First name', 'Ada'],
        ['textbox', 'Last name', 'Test'],
        ['textbox', 'Email', 'ada@example.com'],
        ['combobox', 'Country', 'Peru'],
        ['checkbox', 'I accept the terms', 'true'],
      ],
    },
    { click: ['button', 'Create account'] },
    { see: 'Welcome, Ada' },
  ],
  'tick 12 boxes': [
    { open: '/settings' },
    { fields: topics },
    { click: ['button', 'Save'] },
    { see: '12 topics saved' },
  ],
  'buy 2 of 60 products': [
    { open: '/shop' },
    ...[3, 47].flatMap((n) => [{ click: ['button', `Add lamp ${n} to cart`] }, { see: `Lamp ${n} is in your cart` }]),
  ],
  'cancel 1 of 100 orders': [
    { open: '/orders' },
    { click: ['button', 'Cancel A-1077'] },
    { click: ['button', 'Yes, cancel'] },
    { see: 'A-1077 is cancelled' },
  ],
  'look up a function in fs.html': [
    { open: '/manual/fs.html' },
    { click: ['link', 'fs.mkdtempSync(prefix[, options])'] },
    { see: 'Returns the created directory path' },
  ],
};

const ACTIONS = {
  textbox: (ref, text) => ({ type: 'fill', ref, text }),
  combobox: (ref, option) => ({ type: 'select', ref, options: [option] }),
  checkbox: (ref) => ({ type: 'check', ref }),
};

/** Each side's cheapest calls. Playwright's actions answer with no snapshot, so a new page takes a second call. */
const SIDES = {
  computerd: {
    open: (url) => [['browser', { actions: [{ type: 'navigate', url }] }]],
    find: (find) => ['browser', { actions: [{ type: 'snapshot', find }] }],
    click: (ref) => ['browser', { actions: [{ type: 'click', ref }] }],
    fill: (fields) => ['browser', { actions: fields.map(({ ref, role, value }) => ACTIONS[role](ref, value)) }],
  },
  playwright: {
    open: (url) => [
      ['browser_navigate', { url }],
      ['browser_snapshot', {}],
    ],
    find: (text) => ['browser_find', { text }],
    click: (target) => ['browser_click', { target }],
    fill: (fields) => [
      'browser_fill_form',
      { fields: fields.map(({ ref, role, name, value }) => ({ target: ref, type: role, name, value })) },
    ],
  },
};

/** The model looks at each page once. After that it searches, and only for what no answer has shown it. */
async function run(client, side, steps) {
  const total = { calls: 0, tokens: 0 };
  let seen = [];
  const call = async ([name, input]) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const text = content.map((part) => part.text).join('\n');
    assert(!isError, text);
    total.calls++;
    total.tokens += countTokens(JSON.stringify(input)) + countTokens(text);
    seen.push(...text.split('\n').filter((line) => /^ *- /.test(line)));
  };
  const shown = async (words, find = () => seen.find((line) => line.includes(words))) => {
    if (!find()) await call(side.find(words));
    assert(find(), `${words} is not shown`);
    return find();
  };
  // Playwright may print an element's name two lines below it.
  const names = (index, name) => seen[index].includes(JSON.stringify(name)) || seen[index + 2]?.endsWith(`: ${name}`);
  const refOf = async (role, name) => {
    const line = await shown(name, () => seen.findLast((one, index) => one.includes(`${role} `) && names(index, name)));
    return /\[ref=(\w+)\]/.exec(line)[1];
  };
  for (const { open, fields, click, see } of steps) {
    if (open) seen = [];
    for (const request of open ? side.open(SITE + open) : []) await call(request);
    if (click) await call(side.click(await refOf(...click)));
    if (see) await shown(see);
    if (!fields) continue;
    const found = [];
    for (const [role, name, value] of fields) found.push({ role, name, value, ref: await refOf(role, name) });
    await call(side.fill(found));
  }
  return total;
}

export async function measureTokens() {
  const host = await new Host().start({ computer: { image: await nodeManualImage() } });
  const cwd = mkdtempSync(join(tmpdir(), 'computerd-tokens-'));
  const clients = {
    computerd: new Client({ name: 'bench', version: '0' }),
    playwright: new Client({ name: 'bench', version: '0' }),
  };
  try {
    await startInside(await host.open('ours'), 'shop', [NODE_MANUAL]);
    const authorization = `Bearer ${host.token}`;
    const address = (path, botId) => `${host.url}/v1/${path}?userId=${host.userId}&botId=${botId}`;
    await clients.computerd.connect(
      new StreamableHTTPClientTransport(new URL(address('mcp', 'ours')), {
        requestInit: { headers: { authorization } },
      }),
    );
    await host.open('baseline');
    const args = [
      '--cdp-endpoint',
      address('devtools', 'baseline').replace('http', 'ws'),
      '--cdp-header',
      `authorization: ${authorization}`,
    ];
    await clients.playwright.connect(
      new StdioClientTransport({ command: resolve('node_modules/.bin/playwright-mcp'), args, cwd }),
    );
    const rows = [];
    for (const [name, steps] of Object.entries(TASKS)) {
      const row = { name };
      for (const [side, client] of Object.entries(clients)) row[side] = await run(client, SIDES[side], steps);
      rows.push(row);
    }
    const listOf = async (client) => countTokens(JSON.stringify((await client.listTools()).tools));
    return {
      rows,
      lists: { computerd: await listOf(clients.computerd), playwright: await listOf(clients.playwright) },
    };
  } finally {
    await Promise.all(Object.values(clients).map((client) => client.close()));
    rmSync(cwd, { recursive: true, force: true });
    await host.dispose();
  }
}

export function printTokens({ rows, lists }) {
  const sumOf = (some, side) => ({
    tokens: some.reduce((sum, row) => sum + row[side].tokens, 0),
    calls: some.reduce((sum, row) => sum + row[side].calls, 0),
  });
  const totalOf = (name, some) => ({
    name,
    computerd: sumOf(some, 'computerd'),
    playwright: sumOf(some, 'playwright'),
  });
  const cell = ({ tokens, calls }) => `${tokens} in ${calls} calls`;
  const all = [...rows, totalOf('all', rows), totalOf('all but fs.html', rows.slice(0, -1))].map(
    ({ name, computerd, playwright }) => [
      name,
      {
        computerd: cell(computerd),
        "Playwright's": cell(playwright),
        ratio: +(computerd.tokens / playwright.tokens).toFixed(2),
      },
    ],
  );
  console.log('Tokens that a scripted model writes and reads through MCP');
  console.table(Object.fromEntries(all));
  console.log(`The tool lists: computerd ${lists.computerd} tokens, Playwright's ${lists.playwright}`);
}
