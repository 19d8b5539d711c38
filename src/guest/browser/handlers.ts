import { abortable } from '../../base/async.js';
import type { Desktops } from '../desktop/desktops.js';
import type { Gate } from '../gate.js';
import type { Handlers } from '../server.js';
import type { Browsers } from './browsers.js';
import { serveClient } from './client.js';

type Names = Extract<keyof Handlers, `${'browser' | 'logins'}.${string}`>;

export function browserHandlers(browsers: Browsers, desktops: Desktops, gate: Gate): Pick<Handlers, Names> {
  return {
    'browser.state': ({ displayId, fenceToken, command, brief }, { signal }) =>
      gate.pass(fenceToken, signal, async (turn) => {
        const desktop = desktops.get(displayId);
        const { tabs, downloads, prompts, pdfs, pid } = await abortable(browsers.ensure(desktop), turn.signal);
        desktop.hold.keeper?.expect(pid);
        if (command?.type === 'intercepted') prompts.forgetChooser();
        else if (command?.type === 'pdf') await pdfs.save(downloads, turn.guard, turn.signal);
        else if (command?.type === 'dialog' && !tabs.hasDialog)
          await abortable(desktop.hold.ready(), turn.signal).then(() => prompts.answer(command, turn));
        else if (command) await tabs.perform(command, turn.guard);
        if (command?.type !== 'selectTab') await tabs.settle(turn.guard);
        const prompt = await prompts.current();
        if (brief) return { tabs: tabs.list(), downloads: [], ...prompt };
        const [listed, target] = await Promise.all([downloads.list(), desktop.targets.current(), tabs.refreshTitles()]);
        return { tabs: tabs.list(), downloads: listed, target, ...prompt };
      }),
    'browser.awaitPrompt': ({ displayId, fenceToken }, { signal }) =>
      gate.pass(fenceToken, signal, async (turn) => {
        const { prompts } = await abortable(browsers.ensure(desktops.get(displayId)), turn.signal);
        await prompts.untilBlocked(turn.signal);
        return {};
      }),
    'browser.pdfText': ({ displayId, fenceToken }, { signal }) =>
      gate.pass(fenceToken, signal, async (turn) => {
        const { pdfs } = await abortable(browsers.ensure(desktops.get(displayId)), turn.signal);
        return { text: await pdfs.text(turn.signal) };
      }),
    'browser.attach': ({ displayId, fenceToken }, call) =>
      gate.pass(fenceToken, call.signal, async (turn) => {
        const { pipe, tabs } = await abortable(browsers.ensure(desktops.get(displayId)), turn.signal);
        await tabs.settle(turn.guard);
        await serveClient(pipe, turn, call);
        return {};
      }),
    async 'browser.close'({ key }) {
      await browsers.close(key);
      return {};
    },
    'logins.load': async ({ logins }) => ({ stamp: await browsers.load(logins) }),
    'logins.read': ({ stamp }) => ({ changed: browsers.jars.read(stamp) }),
    async 'logins.share'({ fenceToken, shared }, { signal }) {
      if (shared !== undefined) await gate.pass(fenceToken, signal, () => browsers.setShared(fenceToken.key, shared));
      return { shared: browsers.jars.isShared(fenceToken.key) };
    },
    async 'logins.clear'({ key, fenceTokens }, { signal }) {
      await gate.passAll(fenceTokens, signal, ({ guard }) => browsers.clear(key, guard));
      return {};
    },
  };
}
