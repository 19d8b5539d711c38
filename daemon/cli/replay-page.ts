import { createHash } from 'node:crypto';
import type { Client } from '../../src/client/index.js';
import { ignoring } from '../../src/protocol/errors.js';
import { stringifyWith } from '../../src/protocol/framing.js';
import type { Step } from '../../src/protocol/methods/timeline.js';
import { pageFiles } from '../setup/assets.js';
import { nameOf } from './output.js';

const hashOf = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** Without `<`, no text can end the element. */
function dataBlock(id: string, value: unknown): string {
  const json = stringifyWith(value, (bytes) => Buffer.from(bytes).toString('base64'));
  return `<script type="application/json" id="${id}">${json.replaceAll('<', '\\u003c')}</script>\n`;
}

/** The player with its steps and frames, piece by piece. Each frame has only what differs from its Bot's one before. */
export async function* replayPage(
  client: Client,
  ids: { userId: string; forkId?: string },
  steps: Step[],
): AsyncGenerator<string> {
  const files = pageFiles();
  const [script, style] = [`${files.get('replay.js')}`, `${files.get('base.css')}${files.get('player.css')}`];
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}`;
  yield `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Replay</title>
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<style>${style}</style><script type="module">${script}</script>\n`;
  yield dataBlock('replay', { name: nameOf(ids), steps });
  const botOfFrame = new Map(
    steps.flatMap(({ botId, frameBefore, frameAfter }) =>
      [frameBefore, frameAfter].flatMap((id) => (id ? [[id, botId] as const] : [])),
    ),
  );
  const written = new Map<string | undefined, number>();
  for (const [id, botId] of [...botOfFrame].sort(([one], [other]) => one - other)) {
    const since = written.get(botId);
    const frame = await client.timeline.frame({ ...ids, id, since }).catch(ignoring('not-found'));
    if (!frame) continue;
    written.set(botId, id);
    yield dataBlock(`frame-${id}`, { ...frame, since });
  }
  yield '</head><body></body></html>\n';
}
