/** `computerd browser`: the usual actions by name, and any other as JSON. */
import { writeFile } from 'node:fs/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { BrowserAction, Params } from '../../src/client/index.js';
import { obstaclesOf, PageReporter } from '../../src/integrations/page-report.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { PAGE_CHARACTERS_MAX } from '../../src/protocol/limits.js';
import { idsOf, type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { printable, printableLines, report } from './output.js';

type Flags = TenantFlags & Pick<Params<'browser.perform'>, 'view'> & { role?: string };

const ELEMENT = ['<element>', "@ and a ref from a snapshot, such as @e5, or part of the element's name"] as const;

function elementOf(text: string, { role }: Flags): { ref?: string; name?: string; role?: string } {
  return /^@[a-z\d]+$/.test(text) ? { ref: text.slice(1) } : { name: text, role };
}

/** A bare host is taken as a browser's address bar takes it. */
function urlOf(text: string): string {
  if (/^[a-z]+:(?!\d+(\/|$))/i.test(text)) return text;
  return /^(localhost|127\.)/.test(text) ? `http://${text}` : `https://${text}`;
}

function actionsIn(text: string): BrowserAction[] {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    throw new InvalidArgumentError('It is not JSON. Write an action such as {"type": "back"}, or a list of them.');
  }
}

function perform(userId: string, flags: Flags, actions: BrowserAction[], view = flags.view) {
  return withClient(flags, (client) =>
    client.browser.perform({ ...idsOf(userId, flags), actions, view, maxCharacters: PAGE_CHARACTERS_MAX }),
  );
}

async function show(userId: string, flags: Flags, ...actions: BrowserAction[]): Promise<void> {
  const result = await perform(userId, flags, actions);
  report(flags, result, printableLines(new PageReporter().report(result)));
}

export function addBrowserCommands(program: Command): void {
  const browser = program.command('browser').description("drive a Bot's browser, and print its page");
  const command = (name: string, description: string, view = 'viewport') =>
    tenantCommand(browser, name)
      .description(description)
      .addOption(
        new Option('--view <view>', 'how much of the page to print')
          .choices(['page', 'viewport', 'changes', 'none'])
          .default(view),
      );
  const onElement = (name: string, description: string) =>
    command(name, description)
      .argument(...ELEMENT)
      .option('--role <role>', 'with a name, such as button');

  command('open', 'go to a URL')
    .alias('navigate')
    .argument('<url>', 'https:// is the default', urlOf)
    .action((userId: string, url: string, flags: Flags) => show(userId, flags, { type: 'navigate', url }));

  command('snapshot', 'print the page, with a ref for each control', 'page')
    .option('--find <words>', 'only the lines that have these')
    .action((userId: string, flags: Flags & { find?: string }) =>
      show(userId, flags, { type: 'snapshot', find: flags.find }),
    );

  command('text', "print the page's text", 'none').action((userId: string, flags: Flags) =>
    show(userId, flags, { type: 'text' }),
  );

  onElement('click', 'click an element').action((userId: string, element: string, flags: Flags) =>
    show(userId, flags, { type: 'click', ...elementOf(element, flags) }),
  );

  onElement('fill', "replace a field's text")
    .argument('<text>', 'what it is to hold')
    .action((userId: string, element: string, text: string, flags: Flags) =>
      show(userId, flags, { type: 'fill', ...elementOf(element, flags), text }),
    );

  command('press', 'press a key')
    .argument('<key>', 'such as Enter or ctrl+a')
    .action((userId: string, key: string, flags: Flags) => show(userId, flags, { type: 'press', key }));

  command('do', 'perform any actions of `browser.perform`')
    .argument('<json>', 'an action, or a list of them', actionsIn)
    .action((userId: string, actions: BrowserAction[], flags: Flags) => show(userId, flags, ...actions));

  tenantCommand(browser, 'screenshot')
    .description('save the page as a PNG')
    .option('-o, --out <file>', 'where to save it', 'page.png')
    .option('--full-page', 'all of it, and not only what is in view')
    .action(async (userId: string, flags: Flags & { out: string; fullPage?: boolean }) => {
      const { image, ...result } = await perform(
        userId,
        flags,
        [{ type: 'screenshot', fullPage: flags.fullPage }],
        'none',
      );
      if (!image) throw new ComputerError('conflict', `The page gave no picture. ${obstaclesOf(result).join(' ')}`);
      await writeFile(flags.out, image.bytes);
      report(flags, { path: flags.out, ...result }, `Saved ${printable(flags.out)} (${image.width}x${image.height}).`);
    });
}
