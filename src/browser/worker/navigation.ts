import type { Response } from 'playwright-core';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { ActionOf } from '../../protocol/methods/browser-actions.js';
import type { Outcome } from '../messages.js';
import type { Scene } from './connection.js';
import { settling } from './settle.js';

type Navigation = ActionOf<'navigate' | 'back' | 'forward' | 'reload'>;

export async function navigate(scene: Scene, action: Navigation): Promise<Outcome> {
  const { page } = scene.tab;
  const response = await settling(scene, { isLeaving: true }, () =>
    go(scene, action).catch(async (error: unknown) => {
      // The URL led to a download or to no content, or a dialog kept the browser on the old page.
      if (/Download is starting|net::ERR_ABORTED|interrupted by another navigation/.test(messageOf(error))) return null;
      // Chromium's error page comes a little later, and would interrupt the next navigation.
      if (/net::ERR_/.test(messageOf(error)))
        await page.waitForEvent('framenavigated', { timeout: SECOND_MS }).catch(() => {});
      throw error;
    }),
  );
  // A new tab has the focus in its address bar, where the keys of the Bot's next `input.act` would go.
  if (action.type === 'navigate') await page.bringToFront();
  return { httpStatus: response?.status() };
}

async function go({ tab: { page, session }, limits }: Scene, action: Navigation): Promise<Response | null> {
  const loading = { ...limits, waitUntil: 'domcontentloaded' as const };
  if (action.type === 'navigate') return page.goto(action.url, loading);
  if (action.type === 'reload') return page.reload(loading);
  const isBack = action.type === 'back';
  const { currentIndex, entries } = await session.send('Page.getNavigationHistory');
  if (!entries[currentIndex + (isBack ? -1 : 1)])
    throw new ComputerError('not-found', `This tab has no ${isBack ? 'earlier' : 'later'} page.`);
  return isBack ? page.goBack(loading) : page.goForward(loading);
}
