// The default image's panel, on a screen of 1280 by 800.
import { click } from './computer.js';
import { decode } from './pixels.js';

const PLACES = { apps: 40, browser: 140, terminal: 240, files: 330, editor: 415, task1: 570, task2: 800, task3: 1020 };

export const clickPanel = (name) => click(PLACES[name], 780);

/** Whether the menu's button has its colour. */
export async function hasPanel(bot) {
  const { bytes } = await bot.screen.capture({ region: { x: 40, y: 766, width: 1, height: 1 } });
  return (await decode(bytes)).pixels.toString('hex') === '33508a';
}
