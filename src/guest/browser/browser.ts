import { onAbort, untilAborted, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Desktop } from '../desktop/desktop.js';
import { Downloads } from './downloads.js';
import { HiddenPage } from './hidden-page.js';
import { type Chromium, launch } from './launch.js';
import type { Jar, Jars } from './logins/jars.js';
import { profileOf } from './logins/profiles.js';
import { Sharing } from './logins/sharing.js';
import { Pdfs } from './pdf.js';
import { Prompts } from './prompts.js';
import { Tabs } from './tabs.js';

/** How long closing waits for the last read of the browser's logins, and then again for the browser to exit. */
const CLOSE_MS_MAX = 3 * SECOND_MS;

/** One run of one desktop's Chromium. */
export interface Browser extends Chromium {
  jar: Jar;
  profile: string;
  tabs: Tabs;
  downloads: Downloads;
  page: HiddenPage;
  prompts: Prompts;
  pdfs: Pdfs;
  /** Reads the browser's logins a last time, then closes it gracefully so that it saves its profile. */
  close(): Promise<void>;
}

/** Resolves once the browser has the User's logins. It has no window at that point. */
export async function startBrowser(desktop: Desktop, jars: Jars, flags: string[]): Promise<Browser> {
  const { key, env, cwd } = desktop;
  const jar = jars.of(key);
  const profile = profileOf(jar, key);
  const chromium = await launch({ profile, env, cwd, flags });
  const { pipe, kill } = chromium;
  onAbort(pipe.closed, onAbort(desktop.closed, kill));
  const parts = { pipe, tabs: new Tabs(pipe), downloads: new Downloads(pipe, cwd), page: new HiddenPage(pipe) };
  const prompts = new Prompts(pipe, parts.tabs, desktop, chromium.pid ?? 0);
  const pdfs = new Pdfs(pipe, parts.tabs);
  const sharing = new Sharing({ ...parts, profile }, jars, jar);
  const exited = untilAborted(pipe.closed).catch(() => {});
  await Promise.all([parts.tabs.start(), parts.downloads.start(), sharing.start()]).catch((error: unknown) => {
    kill();
    throw error;
  });

  const close = async () => {
    await within(CLOSE_MS_MAX, sharing.stop(), () => {});
    pipe.send('Browser.close').catch(() => {});
    await within(CLOSE_MS_MAX, exited, kill);
    await exited;
  };
  return { ...chromium, ...parts, prompts, pdfs, jar, profile, close };
}
