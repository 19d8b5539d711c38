// Driving a Bot's browser on the site of `inside/site.js`.
import { sh, startInside } from './computer.js';

export const SITE = 'http://localhost:8000';

export const serveSite = (bot) => startInside(bot, 'site');

/** Waits until the site has a request that it answers only at `/finish`. */
export const untilPending = (bot) => sh(bot, `until [ "$(curl -s ${SITE}/pending)" = true ]; do sleep 0.02; done`);

/** The ref on the first line that matches. */
export const refOf = ({ accessibilitySnapshot }, words) =>
  new RegExp(`${words}.*\\[ref=(\\w+)\\]`).exec(accessibilitySnapshot)[1];

export function browserOf(bot, more = {}) {
  const perform = (type, fields, params) => bot.browser.perform({ action: { type, ...fields }, ...more, ...params });
  const browser = {
    perform,
    go: (path) => perform('navigate', { url: SITE + path }),
    /** Loads a page with this body. Its `say` writes to the page's output. */
    show: (html, params) => perform('navigate', { url: `${SITE}/html?${new URLSearchParams({ is: html })}` }, params),
    click: (name, role = 'button') => perform('click', { role, name }),
    /** The text of a page, loaded anew, or else of the current one. */
    async text(path) {
      if (path) await browser.go(path);
      return (await perform('text')).text;
    },
    output: async () => (await perform('text', { role: 'status' })).text,
    async signIn(name) {
      await browser.go('/');
      await perform('fill', { label: 'Name', text: name });
      await browser.click('Sign in');
    },
    who: async () => /Signed (?:in as (\w+)|out)/.exec(await browser.text('/'))[1],
    /** Loads a page that evaluates `code`, with the helpers of `/script`, and resolves to the result. */
    async run(code, site = SITE) {
      await perform('navigate', { url: `${site}/script?${new URLSearchParams({ code })}` });
      await perform('wait', { text: 'Result: ' }, { timeoutMs: 60_000 });
      return JSON.parse((await browser.output()).slice('Result: '.length));
    },
    setCookies: (...cookies) => browser.go(`/set?${new URLSearchParams(cookies.map((cookie) => ['cookie', cookie]))}`),
  };
  return browser;
}

/** The process ids of the browsers themselves, without their helpers. */
export async function browserPids(bot) {
  return (await sh(bot, `pgrep -f '^/usr/lib/chromium/chromium .*--no-startup-window' || true`))
    .split('\n')
    .filter(Boolean);
}

/** The browsers of these Bots, with the site served. */
export async function browsersOf(host, ...botIds) {
  const bots = [];
  for (const botId of botIds) bots.push(await host.open(botId));
  await serveSite(bots[0]);
  return bots.map((bot) => Object.assign(browserOf(bot), { bot }));
}
