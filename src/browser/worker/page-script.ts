/** Reaches the scripts that the worker runs in a page. */
import { readFileSync } from 'node:fs';
import type { BrowserContext, Frame, Locator } from 'playwright-core';
import { ENGINE, type PageCommand, type PageCommands } from '../page-commands.js';

export interface Limits {
  timeout: number;
  signal: AbortSignal;
}

/** An expression whose value has the bundle's exports. */
export function bundle(name: 'page' | 'watcher'): string {
  return `(() => { ${readFileSync(new URL(`../${name}.js`, import.meta.url), 'utf8')}; return page; })()`;
}

interface WithChannel {
  _channel: { registerSelectorEngine(params: object, options: object): Promise<void> };
}

/** Playwright's public `selectors.register` does not reach the default context of a later connection. */
export function install(context: BrowserContext): Promise<void> {
  const selectorEngine = { name: ENGINE, source: bundle('page'), contentScript: true };
  return (context as unknown as WithChannel)._channel.registerSelectorEngine({ selectorEngine }, { timeout: 0 });
}

function selectorOf(command: PageCommand): string {
  return `${ENGINE}=${encodeURIComponent(JSON.stringify(command)).replaceAll("'", '%27')}`;
}

export async function ask<Name extends keyof PageCommands>(
  root: Frame | Locator,
  name: Name,
  params: PageCommands[Name]['params'],
  limits: Limits,
): Promise<PageCommands[Name]['result']> {
  const selector = selectorOf({ name, ...params } as PageCommand);
  return JSON.parse((await root.locator(selector).textContent(limits)) ?? '');
}

export function locatorOf(frame: Frame, id: string, words?: string): Locator {
  return frame.locator(selectorOf({ name: 'element', id, words }));
}
