import { basename } from 'node:path';
import { expect } from 'vitest';
import { configSchema } from '../../dist/daemon/config/schema.js';
import { recipe } from '../../dist/src/protocol/recipe.js';
import { layoutEntries } from '../../dist/src/workspace/layout-entries.js';
import { failure, test } from '../support/fixtures.js';
import { examplesOf, PAGES, Project, programOf, typeErrorsOf } from './manual.js';
import { SCENES } from './scenes.js';

/** What the scenes have run, by a file name that tells the page. */
const programs = {};

/** `test/clients/` runs these against the installed packages. */
const OF_CLIENTS = ['docs/product.md', 'docs/python.md'];

test.for(PAGES.filter((page) => examplesOf(page, 'js', 'sh').length > 0 && !OF_CLIENTS.includes(page)))(
  'the examples of %s work',
  { timeout: 300_000 },
  async (page, { host }) => {
    const left = { js: examplesOf(page, 'js'), sh: examplesOf(page, 'sh') };
    const next = (language) => () => left[language].shift() ?? expect.unreachable(`No further ${language} example.`);
    const project = new Project(host);
    await SCENES[page]({ host, project, js: next('js'), sh: next('sh') });
    expect(left).toEqual({ js: [], sh: [] });
    for (const [index, program] of project.programs.entries()) programs[`${basename(page)}.${index + 1}.js`] = program;
  },
);

test('the examples that ran have sound types, and a wrong one is found', () => {
  const wrong = programOf('(await bot.screen.capture()).pixels;');
  expect(typeErrorsOf({ ...programs, 'wrong.js': wrong })).toEqual([
    expect.stringMatching(/^wrong\.js.*'pixels' does not exist/),
  ]);
});

test('each JSON example is valid, and no example is in a language that nothing checks', () => {
  for (const page of PAGES) {
    for (const value of examplesOf(page, 'json').map((text) => JSON.parse(text))) {
      if (value.mcpServers) expect(value.mcpServers.computer.args[0]).toBe('mcp');
      else if (value.mount) layoutEntries.parse([value]);
      else (page === 'docs/recipes.md' ? recipe : configSchema).parse(value);
    }
    expect(examplesOf(page, 'ts', 'javascript', 'typescript', 'bash', 'jsonc', 'py')).toEqual([]);
    if (!OF_CLIENTS.includes(page)) expect(examplesOf(page, 'python')).toEqual([]);
  }
});

test('an example fails if a call or a command in it fails', async ({ host }) => {
  const project = new Project(host);
  expect((await failure(project.js("await bot.file.read({ path: 'none' });"))).message).toContain('does not exist');
  expect((await failure(project.sh('computerd nope\ntrue'))).message).toContain('unknown command');
});
