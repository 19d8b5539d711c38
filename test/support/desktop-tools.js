// A Computer with ordinary X tools, and a person at it.
import { expect } from 'vitest';
import { key, sh } from './computer.js';
import { desktopToolsImage } from './engine.js';
import { test as base } from './fixtures.js';

export const test = base.extend({
  host: async ({ sharedHost }, use) => use(await sharedHost({ computer: { image: await desktopToolsImage() } })),
});

/** Takes the Bot's desktop over. All that the result does is done under that lease. */
export async function takeOver(bot, wish) {
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human', ...wish });
  return {
    leaseId,
    act: (...actions) => bot.input.act({ actions, leaseId }),
    sh: (command) => sh(bot, command, { leaseId }),
    windows: async () => (await bot.window.list({ leaseId })).windows,
    focus: async () => (await bot.window.list({ leaseId })).windows.find(({ focused }) => focused),
    handBack: () => bot.control.release({ leaseId }),
  };
}

/** A file's text, or nothing. Unlike a command, this needs no lease. */
export async function contentOf(bot, path) {
  const file = await bot.file.read({ path }).catch(() => undefined);
  return Buffer.from(file?.bytes ?? []).toString();
}

export const middleOf = ({ x, y, width, height }) => [x + (width >> 1), y + (height >> 1)];

export const [F1, F2] = [67, 68];

/** The logging window turns red. */
export async function showSecret(bot, person) {
  await person.act(key('F1'));
  await expect.poll(async () => contentOf(bot, '/workspace/keys')).toContain(` ${F1} `);
}

export const python = (bot, processId, SCRIPT) =>
  bot.process.launch({ processId, command: 'python3 -c "$SCRIPT"', env: { SCRIPT } });

const OFFICE_SETTINGS = [
  ['Office.Common/Misc', 'ShowTipOfTheDay', false],
  ['Office.Common/Misc', 'FirstRun', false],
  ['Office.Common/Save/Document', 'WarnAlienFormat', false],
  ['Setup/Product', 'ooSetupLastVersion', '99.9'],
];

/** Keeps LibreOffice from opening dialogs of its own. */
export function quietenOffice(bot) {
  const items = OFFICE_SETTINGS.map(
    ([path, name, value]) =>
      `<item oor:path="/org.openoffice.${path}"><prop oor:name="${name}"><value>${value}</value></prop></item>`,
  );
  const text = `<oor:items xmlns:oor="http://openoffice.org/2001/registry">${items.join('')}</oor:items>`;
  return bot.file.write({ path: '~/.config/libreoffice/4/user/registrymodifications.xcu', text });
}
